"""Silences the learners and limits their threads while `tune` runs, in a way that is safe when several fits overlap."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import sklearn
from joblib import cpu_count, parallel_config
from threadpoolctl import ThreadpoolController

# On fewer cells than this, threads cost more than they save.
THREADED_CELLS = 200_000

_lock, _process_wide = threading.Lock(), ExitStack()
_tuning_threads: list[int] = []


class _MatchesWhileTuning(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return threading.get_ident() in _tuning_threads


class _LearnersWarning(Warning, metaclass=_MatchesWhileTuning):
    """A filter category that matches every warning from a thread that is tuning, and none from other threads."""


@contextmanager
def quiet_with_thread_limit(cells: int, jobs: int | None = None) -> Iterator[None]:
    """Use at most `jobs` threads. As in scikit-learn, -1 is every core and -2 is all but one."""
    most = jobs if jobs and jobs > 0 else max(cpu_count() + 1 + (jobs or -1), 1)
    threads = most if cells > THREADED_CELLS else 1
    # A limit of None keeps any lower limit that the user has set.
    limit = threads if threads == 1 or jobs else None
    with _lock:
        # The warning filters and BLAS's threads belong to the process, so the last fit to end restores them.
        if not _tuning_threads:
            _process_wide.enter_context(warnings.catch_warnings(action="ignore", category=_LearnersWarning))
            _process_wide.enter_context(_thread_pools().select(user_api="blas").limit(limits=limit))
        _tuning_threads.append(threading.get_ident())
    try:
        with (
            sklearn.config_context(skip_parameter_validation=True, transform_output="default"),
            _thread_pools().select(user_api="openmp").limit(limits=limit),
            parallel_config("threading", n_jobs=threads),
        ):
            yield
    finally:
        with _lock:
            _tuning_threads.remove(threading.get_ident())
            if not _tuning_threads:
                _process_wide.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
