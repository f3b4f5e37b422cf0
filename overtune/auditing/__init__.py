"""Reads other tools' searches, and says how much of their best score is luck."""
