"""Fits the constants of overtune_runner.study.cost to a store's runs, and shows how far the shipped ones are off."""

import argparse

import numpy as np
from scipy.optimize import least_squares

from overtune_runner.core.types import Array
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study import cost
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import Group, distinct_runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="+", help="stores of studies on the thesis's datasets")
    seconds: dict[Group, list[float]] = {}
    for store in map(Store, parser.parse_args().stores):
        for run in (run for m in read_manifests(store) if m.study for run in distinct_runs(m.study)):
            if trace := read_trace(store, run.id, []):
                seconds.setdefault(run.group, []).append(trace.header["cpu_seconds"])
    measured = np.array([np.mean(values) for values in seconds.values()])

    def estimates(constants: Array) -> Array:
        return np.array([cost.run_cost(group, cost.TrialSeconds(*constants)).cpu_seconds for group in seconds])

    shipped = np.array(cost.MEASURED)
    fitted = least_squares(lambda constants: np.log(estimates(constants) / measured), shipped, bounds=(0, np.inf)).x
    print(f"Best fit: {cost.TrialSeconds(*(float(f'{value:.2g}') for value in fitted))}")
    ratios = estimates(shipped) / measured
    total = estimates(shipped).sum() / measured.sum()
    low, high = np.quantile(ratios, [0.1, 0.9])
    print(f"Shipped estimate over measured, {len(measured)} groups: {total:.2f} in total,")
    print(f"and {low:.2f} to {high:.2f} for the middle 80% of groups")


if __name__ == "__main__":
    main()
