"""Numba kernels, compiled on import so that no trial's time limit pays for it, and cached on disk."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](signature: str, **options: Any) -> Callable[[F], F]:
    return cast(Callable[[F], F], numba.njit(signature, cache=True, nogil=True, error_model="numpy", **options))
