"""Is `bo` the same optimizer as `smac`? Paired runs, with `random` to show that the check can fail."""

import argparse
import logging
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np

from benchmarks.harness import plain_processes
from benchmarks.spaces import build_space
from overtune_runner.aliases import Config
from overtune_runner.data.sources import load_source
from overtune_runner.evaluation import Evaluator
from overtune_runner.feedback import PlainFeedback
from overtune_runner.loop import search
from overtune_runner.optimizers.base import Problem, optimizer_class
from overtune_runner.resampling import make_split
from overtune_runner.scoring import Scorer
from overtune_runner.stopping import TrialBudget
from overtune_runner.study.spec import DatasetSpec, ResamplingSpec
from overtune_runner.trial import Outcome

CHEAP_LEARNERS = (
    "DecisionTree",
    "ExtraTree",
    "KNeighbors",
    "SGD",
    "Ridge",
    "GaussianNB",
    "PassiveAggressive",
)
MEASURES = ("validation loss", "test loss", "selected MOE")


def one_run(openml_id: int, seed: int, iterations: int, name: str) -> tuple[list[float], float, list[Config]]:
    logging.disable()
    table = load_source(DatasetSpec(openml=openml_id))
    split = make_split(table.info.n_rows, ResamplingSpec(name="holdout"), seed)
    evaluator = Evaluator(table.sample(split), split.folds, Scorer.of("accuracy", table.info.classes), seed, "none")

    def evaluate(iteration: int, config: Config, fidelity: float) -> Outcome:
        outcome = evaluator.validate(iteration, config)
        if outcome.val:
            evaluator.add_test_loss(outcome)
        return outcome

    with tempfile.TemporaryDirectory() as scratch:
        problem = Problem(build_space(table.info.task, CHEAP_LEARNERS), iterations, seed, 1.0, Path(scratch))
        build, started = optimizer_class(name), process_time()
        optimizer = build(problem)
        setup = process_time() - started
        trials, _ = search(optimizer, evaluate, PlainFeedback(), TrialBudget(iterations), evaluator.constant_loss())
    scored = [(t.outcome.val.mean, t.outcome.test.mean) for t in trials if t.outcome.val and t.outcome.test]
    val, test = min(scored, key=lambda losses: losses[0])
    return [val, test, test - val], setup + sum(t.propose_seconds for t in trials), [t.config for t in trials]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, nargs="+", default=[54, 151, 1489, 40984])
    parser.add_argument("--repetitions", type=int, default=10)
    parser.add_argument("--iterations", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    pairs = list(product(options.datasets, range(options.repetitions), [options.iterations]))
    with plain_processes(options.jobs) as pool:
        runs = {
            name: list(pool.map(partial(one_run, name=name), *zip(*pairs, strict=True)))
            for name in ("smac", "bo", "random")
        }
    print(f"{len(pairs)} paired runs of {options.iterations} trials")
    for name in ("bo", "random"):
        same = sum(ours[2] == theirs[2] for ours, theirs in zip(runs[name], runs["smac"], strict=True))
        share = sum(run[1] for run in runs[name]) / sum(run[1] for run in runs["smac"])
        print(f"\n{name} minus smac: {same} runs with identical proposals, in {share:.3f} of the proposal time")
        differences = np.array([run[0] for run in runs[name]]) - np.array([run[0] for run in runs["smac"]])
        for measure, column in zip(MEASURES, differences.T, strict=True):
            mean, error = column.mean(), column.std(ddof=1) / np.sqrt(len(column))
            verdict = "differs" if abs(mean) > 3 * error else "within 3 standard errors"
            print(f"  {measure:16} {mean:+.4f} ± {error:.4f}  {verdict}")


if __name__ == "__main__":
    main()
