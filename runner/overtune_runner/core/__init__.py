"""The types, errors, ids, trials and metrics that every other package uses."""
