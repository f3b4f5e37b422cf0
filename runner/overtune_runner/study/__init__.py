"""Study files, and the runs and shards that they stand for."""
