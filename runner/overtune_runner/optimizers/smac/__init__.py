"""Everything that imports SMAC."""
