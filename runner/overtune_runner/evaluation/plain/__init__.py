"""Trials in plain scikit-learn. This is the oracle that the fast path is checked against."""
