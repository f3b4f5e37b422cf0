"""The warehouse: tables and statistics derived from the traces."""
