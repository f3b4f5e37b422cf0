"""Is `bo` the thesis's optimizer? Paired runs against SMAC 2.0.2, with `smac` to show that the check can fail.

PYTHON is the interpreter of an environment with that release, which needs swig to install:

    uv venv thesis && uv pip install -p thesis smac==2.0.2 'numpy<2' ConfigSpace==0.7.1 scikit-learn==1.4.2 setuptools
"""

import argparse
import json
import logging
import subprocess
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import plain_processes
from benchmarks.spaces import build_space
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.trial import Outcome
from overtune_runner.data.sources import load_source
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.evaluation.measuring import Measurer
from overtune_runner.optimizers.base import Optimizer, Problem, Proposal, optimizer_class
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.resampling.splitter import make_split
from overtune_runner.search.loop import search
from overtune_runner.search.stopping import trial_budget
from overtune_runner.space.models import Models
from overtune_runner.study.dataset_spec import DatasetSpec

CHEAP_LEARNERS = ("DecisionTree", "ExtraTree", "KNeighbors", "SGD", "Ridge", "GaussianNB", "PassiveAggressive")
REFERENCE = "smac-2.0.2"
MEASURES = ("validation loss", "per-run Spearman", "selected MOE", "test loss", "late median loss")


class ThesisSmac(Optimizer):
    def __init__(self, problem: Problem, python: str) -> None:
        command = [python, "-W", "ignore", "-P", str(Path(__file__).with_name("smac_server.py"))]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._left = problem.iterations
        self._send(
            {"space": problem.space.to_serialized_dict(), "iterations": problem.iterations, "seed": problem.seed}
        )

    def ask(self) -> Proposal:
        assert self._server.stdout
        return Proposal(json.loads(self._server.stdout.readline()))

    def tell(self, loss: float) -> None:
        self._send(loss)
        self._left -= 1
        if not self._left:
            self._server.communicate()

    def _send(self, message: object) -> None:
        print(json.dumps(message), file=self._server.stdin, flush=True)


def one_run(seed: int, openml_id: int, name: str, options: argparse.Namespace) -> dict[str, float]:
    kept = options.keep / f"{name}-{openml_id}-{seed}-{options.iterations}.json"
    if kept.exists():
        return dict(json.loads(kept.read_text()))
    logging.disable()
    table = load_source(DatasetSpec(openml=openml_id))
    split = make_split(table.info.n_rows, Holdout(name="holdout"), seed)
    evaluator = Evaluator(
        table.sample(split), split.splitter.folds(), Measurer(Scorer.of("accuracy", table.info.classes)), seed, Models()
    )

    def evaluate(iteration: int, proposal: Proposal) -> Outcome:
        outcome = evaluator.validate(iteration, proposal.config)
        if outcome.val:
            evaluator.add_test_loss(outcome)
        return outcome

    with tempfile.TemporaryDirectory() as scratch:
        problem = Problem(build_space(table.info.task, CHEAP_LEARNERS), options.iterations, seed, 1.0, Path(scratch))
        build = partial(ThesisSmac, python=options.python) if name == REFERENCE else optimizer_class(name)
        started = process_time()
        optimizer = build(problem)
        setup = process_time() - started
        budget = [partial(trial_budget, options.iterations)]
        trials, _ = search(optimizer, evaluate, budget, evaluator.constant_loss())
    scored = [
        (t.iteration, t.outcome.val.mean, t.outcome.test.mean) for t in trials if t.outcome.val and t.outcome.test
    ]
    iteration, val, test = np.array(scored).T
    winner, trend = val.argmin(), spearmanr(iteration, (test - val).round(10)).statistic
    values = [val[winner], trend, test[winner] - val[winner], test[winner], np.median(val[len(val) // 2 :])]
    result = dict(zip(MEASURES, map(float, values), strict=True))
    result["proposal seconds"] = setup + sum(trial.propose_seconds for trial in trials)
    kept.write_text(json.dumps(result))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for finished runs, which are not run again")
    parser.add_argument("--optimizers", nargs="*", default=["bo", "smac"])
    parser.add_argument("--datasets", type=int, nargs="+", default=[31, 37, 54, 1464])
    parser.add_argument("--repetitions", type=int, default=10)
    parser.add_argument("--iterations", type=int, default=250)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    seeds, datasets = zip(*product(range(options.repetitions), options.datasets), strict=True)
    with plain_processes(options.jobs) as pool:
        runs = {
            name: list(pool.map(partial(one_run, name=name, options=options), seeds, datasets))
            for name in (REFERENCE, *options.optimizers)
        }
    print(f"{len(seeds)} paired runs of {options.iterations} trials")
    for name in options.optimizers:
        seconds = np.mean([run["proposal seconds"] for run in runs[name]])
        print(f"\n{name} minus {REFERENCE}. Its proposals take {seconds:.1f} s a run.")
        for measure in MEASURES:
            ours, theirs = (np.array([run[measure] for run in runs[which]]) for which in (name, REFERENCE))
            mean, error = np.mean(ours - theirs), np.std(ours - theirs, ddof=1) / np.sqrt(len(ours))
            verdict = "differs" if abs(mean) > 3 * error else "within 3 standard errors"
            print(f"  {measure:18} {ours.mean():.4f} - {theirs.mean():.4f} = {mean:+.4f} ({error:.4f})  {verdict}")


if __name__ == "__main__":
    main()
