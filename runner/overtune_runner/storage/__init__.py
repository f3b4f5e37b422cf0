"""The store, and the formats of the files in it."""
