"""CPU time of `overtune run` against the same trials through plain scikit-learn and stock SMAC."""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks.baseline import Baseline, measure_baseline, stock_smac_seconds
from benchmarks.harness import overtune, plain_processes, write_study
from overtune_runner.space.search_space import STEPS
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import STAGES, read_trace
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study

# The fast path was tuned on none of these.
CASES = ["1068", "546", "15:cv", "41027"]


@dataclass(frozen=True)
class Result:
    task: str
    ratio: float
    baselines: list[Baseline]


def measure(case: str, options: argparse.Namespace, pool: Executor) -> Result:
    openml_id, _, resampling = case.partition(":")
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(
            Path(folder),
            datasets=[int(openml_id)],
            resampling=resampling or "holdout",
            repetitions=options.repetitions,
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
        by_repetition = ([run for run in runs if run.repetition == n + 1] for n in range(options.repetitions))
        baselines = [
            pool.submit(measure_baseline, str(store), own, options.all_folds).result() for own in by_repetition
        ]
        # SMAC's time hardly depends on the losses, so one run stands for all.
        by_smac = [run for run in runs if run.group.optimizer.name != "random"]
        smac = len(by_smac) * pool.submit(stock_smac_seconds, str(store), by_smac[0]).result()
        name = f"{read_manifests(store)[0].runs['dataset'][0]} {resampling}".strip()
    assert trace
    baseline = smac + sum(one.pipeline_seconds for one in baselines)
    shares = [stages[stage] / ours for stage in ("fit", "preprocess", "predict", "propose")]
    print(
        f"{name[:20]:20} {trace.header['task']:10} {trace.header['n_test']:9,} {baseline:8.0f} {smac:6.0f} "
        f"{ours:6.1f} {baseline / ours:5.1f}x " + " ".join(f"{share:7.0%}" for share in [*shares, 1 - sum(shares)]),
        flush=True,
    )
    return Result(trace.header["task"], baseline / ours, baselines)


def summarize(results: list[Result]) -> None:
    print(f"Geometric mean: {geometric_mean(result.ratio for result in results):.1f}x")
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
    parser.add_argument("--repetitions", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="cases measured at once")
    parser.add_argument("--all-folds", action="store_true", help="replay every fold, not one per trial")
    options = parser.parse_args()
    print(f"CPU seconds for {options.repetitions} runs each of random, bo and bo-tho")
    print(f"{'dataset':20} {'task':10} test rows baseline (SMAC)  ours  ratio     fit prepare predict propose   other")
    with plain_processes(options.jobs) as pool, ThreadPoolExecutor(options.jobs) as threads:
        summarize(list(threads.map(partial(measure, options=options, pool=pool), options.cases)))


if __name__ == "__main__":
    main()
