"""CPU time of `overtune run` against the same trials through plain scikit-learn and stock SMAC."""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks.baseline import Baseline, measure_baseline
from benchmarks.harness import overtune, plain_processes, write_study
from overtune_runner.space.search_space import STEPS
from overtune_runner.store import Store
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_runner.trace import STAGES, read_trace

# The fast path was tuned on 1590, 42225 and 31, and not on 40668, 11 or 507.
CASES = ["1590:cv", "40668", "1590", "42225", "31", "11", "507"]
LARGE_TEST_SET = 40_000


@dataclass(frozen=True)
class Result:
    name: str
    task: str
    n_test: int
    cross_validated: bool
    ours: float
    stages: dict[str, float]
    baselines: list[Baseline]

    @property
    def baseline(self) -> float:
        return sum(run.pipeline_seconds + run.smac_seconds for run in self.baselines)


def measure(case: str, options: argparse.Namespace, pool: Executor) -> Result:
    openml_id, _, resampling = case.partition(":")
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(
            Path(folder),
            datasets=[int(openml_id)],
            resampling=resampling or "holdout",
            repetitions=1,
            iterations=options.iterations,
            seed=options.seed,
        )
        store = Store(Path(folder, "store"))
        ours = overtune("run", study, "--store", store, "--jobs", 1).cpu_seconds
        runs, stages = distinct_runs(read_study(study)), dict.fromkeys(("propose", *STAGES), 0.0)
        for run in runs:
            trace = read_trace(store, run.id)
            assert trace
            for trial in trace.trials.to_pylist():
                for stage in ["propose"] if trial["iteration"] in trace.header["reused_iterations"] else stages:
                    stages[stage] += trial[f"{stage}_seconds"]
        baselines = [pool.submit(measure_baseline, str(store), run, options.all_folds).result() for run in runs]
    assert trace
    name = f"{read_manifests(store)[0].runs['dataset'][0]} {resampling}".strip()
    result = Result(name, trace.header["task"], trace.header["n_test"], bool(resampling), ours, stages, baselines)
    shares = [stages[stage] / ours for stage in ("fit", "preprocess", "predict", "propose")]
    print(
        f"{name[:20]:20} {result.task:10} {result.n_test:9,} {result.baseline:8.0f} "
        f"{sum(run.smac_seconds for run in baselines):5.0f} {ours:6.1f} {result.baseline / ours:5.1f}x "
        + " ".join(f"{share:7.0%}" for share in [*shares, 1 - sum(shares)]),
        flush=True,
    )
    return result


def summarize(results: list[Result]) -> None:
    holdout = [result for result in results if not result.cross_validated]
    for title, large in (("40,000 or more test rows", True), ("fewer test rows", False)):
        if ratios := [r.baseline / r.ours for r in holdout if (r.n_test >= LARGE_TEST_SET) == large]:
            print(f"Geometric mean, {title}: {geometric_mean(ratios):.1f}x")
    for title, chosen in (("all", results), ("holdout", holdout)):
        if chosen:
            share = sum(r.stages["fit"] for r in chosen) / sum(r.ours for r in chosen)
            print(f"Share of our time in the learners' fit, {title}: {share:.0%}")
    smac_runs = [run for result in results for run in result.baselines if run.smac_seconds]
    share = sum(r.stages["propose"] for r in results) / sum(run.smac_seconds for run in smac_runs)
    same = sum(run.same_proposals for run in smac_runs)
    print(f"Proposals: {share:.3f} of stock SMAC's time, and identical in {same} of {len(smac_runs)} runs")
    tried, differing = Counter[str](), Counter[str]()
    for result in results:
        for config, agrees in (trial for run in result.baselines for trial in run.agreement):
            uses = ["all trials", *(f"{result.task} {step}={config[step]}" for step in STEPS)]
            tried.update(uses)
            differing.update([] if agrees else uses)
    print(f"Trials that differ from the plain pipeline: {differing['all trials']} of {tried['all trials']:,}")
    for use in sorted(use for use in differing if use != "all trials"):
        print(f"  {use}: {differing[use]} of {tried[use]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="OpenML ids, each with :cv for 10-fold CV")
    parser.add_argument("--iterations", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="cases measured at once")
    parser.add_argument("--all-folds", action="store_true", help="replay every fold, not one per trial")
    options = parser.parse_args()
    print("CPU seconds for one run each of random, bo and bo-tho")
    print(f"{'dataset':20} {'task':10} test rows baseline (SMAC)  ours  ratio     fit prepare predict propose   other")
    with plain_processes(options.jobs) as pool, ThreadPoolExecutor(options.jobs) as threads:
        summarize(list(threads.map(partial(measure, options=options, pool=pool), options.cases)))


if __name__ == "__main__":
    main()
