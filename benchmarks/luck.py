"""Calibrates `audit`'s range for the luck on some stores' runs, or checks it on others'."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from overtune.auditing import luck
from overtune_runner.core.types import Array
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse

LENGTHS = (10, 30, 100, 250)
# A search for one of these also shows how a search for the others would have chosen.
ALSO = {"accuracy": ["balanced_accuracy", "f1"], "rmse": ["mae", "mse", "r2"], "mae": ["rmse", "mse", "r2"]}
RUNS = """
    SELECT DISTINCT ON (run_id) run_id, r.dataset, r.metric, r.n_val, r.n_test, optimizer_name = 'bo' AS adaptive
    FROM runs r JOIN groups USING (group_id)
    WHERE r.optimizer IN ('random', 'bo') AND r.resampling IN ('holdout', 'cv5')
"""


@dataclass(frozen=True)
class Case:
    dataset: str
    metric: str
    adaptive: bool
    losses: Array
    moe: float
    n_val: int
    n_test: int

    @property
    def unit(self) -> float:
        return luck.noise_unit(self.metric, self.losses.min(), self.n_val)

    @property
    def widening(self) -> float:
        """The measured MOE holds the test rows' noise as well."""
        return float(np.sqrt(1 + self.n_val / self.n_test))


def cases(location: str, own_metric_only: bool) -> Iterator[Case]:
    warehouse = Warehouse(Store(location))
    by_run = warehouse.query("SELECT run_id, COLUMNS('^(val|test)_.*_loss$') FROM trials ORDER BY run_id, iteration")
    trials = by_run.partition_by("run_id", as_dict=True)
    for run in warehouse.query(RUNS).iter_rows(named=True):
        for metric in [run["metric"], *([] if own_metric_only else ALSO.get(run["metric"], []))]:
            val, test = (
                trials[run["run_id"],].select(f"val_{metric}_loss", f"test_{metric}_loss").drop_nulls().to_numpy().T
            )
            for length in {min(length, len(val)) for length in LENGTHS}:
                moe = float((test - val)[val[:length].argmin()])
                yield Case(run["dataset"], metric, run["adaptive"], val[:length], moe, run["n_val"], run["n_test"])


def calibrate(found: list[Case]) -> dict[str, float]:
    """Slopes are fitted with the most extreme hundredth of cases clipped, as regression has wild ones."""
    z = np.array([case.moe / case.unit for case in found])
    pressure = np.array([luck.selection_pressure(len(case.losses)) for case in found])
    adaptive, clipped = np.array([case.adaptive for case in found]), z.clip(*np.quantile(z, [0.005, 0.995]))
    slopes = [clipped[own] @ pressure[own] / (pressure[own] @ pressure[own]) for own in (~adaptive, adaptive)]
    residuals = (z - np.where(adaptive, slopes[1], slopes[0]) * pressure) / [case.widening for case in found]
    values = (*slopes, *np.quantile(residuals, [0.05, 0.95]))
    return dict(zip(("independent", "adaptive", "low", "high"), np.round(values, 3).tolist(), strict=True))


def check(case: Case) -> dict[str, object]:
    found = luck.expected_luck(case.metric, case.losses, case.n_val, case.adaptive)
    assert found.low is not None and found.high is not None
    covered = found.low <= found.estimate + (case.moe - found.estimate) / case.widening <= found.high
    ratios = {"luck": case.moe / case.unit, "predicted": found.estimate / case.unit}
    return {"metric": case.metric, "dataset": case.dataset, "covered": covered, **ratios}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["calibrate", "check"])
    parser.add_argument("stores", nargs="+")
    options = parser.parse_args()
    found = [case for store in options.stores for case in cases(store, options.action == "check")]
    if options.action == "calibrate":
        fitted = {m: calibrate([c for c in found if c.metric == m]) for m in sorted({case.metric for case in found})}
        luck.FILE.write_text(json.dumps(fitted, indent=1) + "\n")
    checked = pl.DataFrame(map(check, found))
    summary = [pl.col("dataset").n_unique().alias("datasets"), pl.len(), pl.col("covered", "luck", "predicted").mean()]
    print(checked.group_by("metric").agg(summary).sort("metric").write_csv(float_precision=2))
    print(f"All: {checked['covered'].sum():,} of {len(checked):,} covered. Luck is in the noise unit.")


if __name__ == "__main__":
    main()
