"""Optuna's samplers on a ConfigSpace."""

from abc import abstractmethod
from typing import Any

import numpy as np
import optuna
from ConfigSpace.hyperparameters import IntegerHyperparameter
from optuna.samplers import BaseSampler, NSGAIISampler, TPESampler

from overtune_runner.core.types import Config
from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.listed import WARM_START
from overtune_runner.optimizers.random_search import random_draws
from overtune_runner.optimizers.vectors import choices_of, if_legal, is_active, is_numeric

STARTUP_TRIALS = 10
MAX_FORBIDDEN_DRAWS = 10


class OptunaSearch(Optimizer):
    may_repeat = True

    def __init__(self, problem: Problem, n_objectives: int, n_random: int) -> None:
        super().__init__(problem)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._n_random, self._n_warm = n_random, len(problem.warm_start)
        self._study = optuna.create_study(directions=["minimize"] * n_objectives, sampler=self.sampler())
        self._waiting: list[tuple[optuna.Trial, list[float]]] = []
        self._worst: list[float] | None = None
        self._observed, self._legal_draws = 0, random_draws(problem)
        for config in problem.warm_start:
            self._enqueue(config)

    @abstractmethod
    def sampler(self) -> BaseSampler: ...

    def ask(self) -> Proposal:
        forbidden = 0
        while True:
            if forbidden >= MAX_FORBIDDEN_DRAWS:
                self._enqueue(next(self._legal_draws).config)
            self._trial = self._study.ask()
            if config := self._suggest(self._trial):
                origin = "model" if self._observed >= self._n_random else "random"
                return Proposal(config, WARM_START if self._trial.number < self._n_warm else origin)
            # Optuna has no forbidden combinations. It learns to avoid them from the worst answer so far.
            forbidden += 1
            if self._observed:
                self._study.tell(self._trial, self._worst)
            else:
                self._study.tell(self._trial, state=optuna.trial.TrialState.FAIL)

    def tell(self, loss: float) -> None:
        self.tell_all([loss])

    def tell_all(self, losses: list[float]) -> None:
        losses = losses[: len(self._study.directions)]
        self._worst = np.maximum(losses, self._worst or losses).tolist()
        self._waiting.append((self._trial, losses))
        if len(self._waiting) >= (self.options.option("batch") or 1):
            for trial, values in self._waiting:
                self._study.tell(trial, values)
            self._observed += len(self._waiting)
            self._waiting = []

    def _enqueue(self, config: Config) -> None:
        space = self.problem.space
        self._study.enqueue_trial(
            {name: v if is_numeric(space[name]) else choices_of(space[name]).index(v) for name, v in config.items()}
        )

    def _suggest(self, trial: optuna.Trial) -> Config | None:
        space, vector = self.problem.space, np.full(len(self.problem.space), np.nan)
        for position, parameter in enumerate(space.values()):
            if is_active(space, parameter.name, vector):
                vector[position] = parameter.to_vector(_value(trial, parameter))
        return if_legal(space, vector)


def _value(trial: optuna.Trial, parameter: Any) -> Any:
    if not is_numeric(parameter):
        choices = choices_of(parameter)
        return choices[trial.suggest_categorical(parameter.name, range(len(choices)))]
    if isinstance(parameter, IntegerHyperparameter):
        return trial.suggest_int(parameter.name, int(parameter.lower), int(parameter.upper), log=parameter.log)
    return trial.suggest_float(parameter.name, parameter.lower, parameter.upper, log=parameter.log)


class Tpe(OptunaSearch):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, 1, problem.spec.initial_trials or STARTUP_TRIALS)

    def sampler(self) -> BaseSampler:
        return TPESampler(n_startup_trials=self._n_random, seed=self.problem.seed, constant_liar=True)


class Nsga2(OptunaSearch):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, 1 + len(problem.spec.objectives), problem.spec.population)

    def sampler(self) -> BaseSampler:
        return NSGAIISampler(population_size=self.options.population, seed=self.problem.seed)
