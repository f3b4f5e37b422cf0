"""The results version, which is part of every run's id. docs/store.md says what each version changed."""

# Raise this whenever a change alters proposals or losses, and then record the golden runs again.
RESULTS_VERSION = 2
# Stored trials of earlier versions are replayed with networks in double precision.
SINGLE_PRECISION_SINCE = 2
# Raise this when a user's file can give another table than before. Only runs on such files get new ids.
READER_VERSION = 2
