"""One reader for each file format, and one for OpenML."""
