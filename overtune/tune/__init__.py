"""Tunes a model for use, and says how good it really is. docs/tune.md has the method."""
