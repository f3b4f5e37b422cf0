"""Opens the folder that `overtune tune` wrote, for use in Python."""

import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.utils.metaestimators import available_if

from overtune.tune.frames import blend_for, columns_of
from overtune.tune.saving import SavedModel, load_model
from overtune.tune.settings import REPORT_FILE
from overtune_runner.core.errors import InvalidValueError
from overtune_runner.core.types import Array


class LoadedModel:
    """A tuned model that `load` has opened. Its docstring describes the attributes and methods."""

    def __init__(self, saved: SavedModel, report: SimpleNamespace | None) -> None:
        self._saved, self.report_ = saved, report
        self.feature_names_in_ = np.array(saved.model.schema.names, dtype=object)
        if saved.classes:
            self.classes_ = saved.labels.sort().to_numpy()

    def predict(self, X: Any) -> Array:
        calls = self._saved.model.decision.calls(self._blend(X))
        return self._saved.labels.to_numpy()[calls] if self._saved.classes else calls

    @available_if(lambda self: hasattr(self, "classes_"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return self._saved.model.decision.probabilities(self._blend(X))[:, self._saved.labels.arg_sort().to_numpy()]

    def _blend(self, X: Any) -> Array:
        if not isinstance(X, pd.DataFrame | pl.DataFrame):
            raise InvalidValueError(
                f"The model finds its columns by name, so it needs a pandas or Polars frame, got {type(X).__name__}."
            )
        return blend_for(self._saved.model, pl.DataFrame(columns_of(X)))


def load(folder: str | os.PathLike[str]) -> LoadedModel:
    """Open the model that `overtune tune` saved in a folder.

    Parameters
    ----------
    folder : str or path-like
        The model's folder. Opening it runs none of the file's own code.

    Returns
    -------
    LoadedModel
        It has `predict(X)` and, for classes, `predict_proba(X)` with a column for each of `classes_`. `X` is a pandas
        or Polars frame that has the columns in `feature_names_in_`, in any order and beside any others. `report_` has
        the fields of the folder's report.json as attributes, and is None if that file is gone.

    Raises
    ------
    OvertuneError
        If the folder holds no model, or a damaged one.

    Examples
    --------
    >>> import pandas as pd
    >>> import overtune
    >>> model = overtune.load("model")  # doctest: +SKIP
    >>> model.predict(pd.read_csv("new-customers.csv"))  # doctest: +SKIP
    """
    saved, report = load_model(Path(folder)), Path(folder, REPORT_FILE)
    return LoadedModel(saved, SimpleNamespace(**json.loads(report.read_bytes())) if report.is_file() else None)
