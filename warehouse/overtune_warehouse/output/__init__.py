"""Exports, spreadsheets and the wording of figures."""
