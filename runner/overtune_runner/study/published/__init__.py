"""Figures from S. Schröder, "Overfitting in Combined Algorithm Selection and Hyperparameter
Optimization", MSc thesis, Leiden University, 2024."""

import csv
from functools import cache
from importlib.resources import files


@cache
def published_datasets() -> dict[int, dict[str, str]]:
    """Return the thesis's datasets by OpenML id, with their task and size."""
    lines = files(__name__).joinpath("datasets.csv").read_text(encoding="utf-8").splitlines()
    return {int(row["openml_id"]): row for row in csv.DictReader(lines)}
