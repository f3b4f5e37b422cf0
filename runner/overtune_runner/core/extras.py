"""The heavy libraries that only one job needs, and that are installed on request."""

from importlib import import_module
from types import ModuleType

from overtune_runner.core.errors import OvertuneError

# Each of these is the name of a library and of its search space.
BOOSTERS = ("xgboost", "lightgbm", "catboost")
EXTRAS = dict.fromkeys(BOOSTERS, "boosting") | {"onnxruntime": "yahpo"}


def import_extra(library: str) -> ModuleType:
    try:
        return import_module(library)
    except ModuleNotFoundError:
        raise OvertuneError(
            f"{library} is not installed. In overtune's folder, run: pip install '.[{EXTRAS[library]}]' "
            f"(with uv: uv sync --extra {EXTRAS[library]})"
        ) from None
