"""The versions that decide a run's result. docs/store.md says what each results version changed."""

import platform
from functools import cache
from importlib.metadata import version

# Raise this whenever a change alters proposals or losses, and then record the golden runs again.
RESULTS_VERSION = 2
# Stored trials of earlier versions are replayed with networks in double precision.
SINGLE_PRECISION_SINCE = 2
# Raise this when a user's file can give another table than before. Only runs on such files get new ids.
READER_VERSION = 2
LIBRARIES = ("overtune", "scikit-learn", "smac", "ConfigSpace", "numpy", "scipy", "numba", "optuna")


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{library: version(library) for library in LIBRARIES}}
