"""Finds a study's arms, and the pairs of them that are compared.

An arm is all of a group's settings but its dataset, with a selection rule. Arms are told apart by their settings alone,
and get their labels last.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count, permutations, product
from typing import Any, NamedTuple

from overtune_runner.study.dataset_spec import metrics_in
from overtune_runner.study.optimizer_spec import OPTIMIZERS
from overtune_runner.study.spec import Baseline, space_title

Row = dict[str, Any]
PLAIN_RULE = "incumbent"
# The options of a resampling that decide which rows are pooled and tested on.
SPLIT_OPTIONS = ("train_size", "val_size", "reserve", "stratify", "outer_folds")


class Arm(NamedTuple):
    """Each field is a factor. All but the rule hold settings as JSON."""

    optimizer: str
    resampling: str
    space: str
    budget: str
    metric: str
    rule: str


class StudyArms:
    def __init__(self, groups: list[Row], baseline: Baseline | None) -> None:
        """`groups` are those with a stored run, in the study's order, each with its `settings` and `rules`."""
        self._baseline = baseline or Baseline()
        # A metric that only goes with the dataset, as RMSE goes with regression, is no factor.
        metrics = Counter(dataset for dataset, _ in {(g["dataset"], _metric_key(g)) for g in groups})
        metric_varies = max(metrics.values(), default=0) > 1
        self.of_group = {group["group_id"]: _arm_of(group, metric_varies) for group in groups}
        self._groups: dict[Arm, Row] = {}
        for group in groups:
            for rule in (PLAIN_RULE, *group["rules"]):
                self._groups.setdefault(self.of_group[group["group_id"]]._replace(rule=rule), group)
        self._levels = {arm: _level_labels(group, arm) for arm, group in self._groups.items()}
        self.labels = self._labelled()

    def rows(self) -> Iterator[Row]:
        for position, (arm, group) in enumerate(self._groups.items()):
            optimizer, resampling = json.loads(arm.optimizer), json.loads(arm.resampling)
            kind = OPTIMIZERS.get(optimizer["name"])
            has_thresholdout = "thresholdout" in optimizer or bool(kind and kind.remedies)
            plain = _without(optimizer, "thresholdout", "noise_rate", "scale") | {"name": kind and kind.implementation}
            yield {
                "arm": self.labels[arm],
                "position": position,
                **self._levels[arm],
                **{key: group[key] for key in ("optimizer_name", "family", "resampling_name", "n_val")},
                "has_thresholdout": has_thresholdout,
                "without_thresholdout": _key(plain if kind else optimizer),
                "without_folds": _key(_without(resampling, "name", "folds", "imported")),
                "without_val_size": _key(arm._replace(resampling=_key(_without(resampling, "val_size")))),
                "without_optimizer": _key(arm._replace(optimizer="")),
            }

    def pairs(self) -> Iterator[Row]:
        """Give both orders of each pair that differs in one factor, and each arm with its baseline."""
        baselines = {arm: self._baseline_of(arm) for arm in self._groups}
        alike: dict[tuple[str, Arm], list[Arm]] = defaultdict(list)
        for arm in self._groups:
            for factor in Arm._fields:
                alike[factor, arm._replace(**{factor: ""})].append(arm)
        factors = {pair: factor for (factor, _), arms in alike.items() for pair in permutations(arms, 2)}
        several = {(arm, other): "several" for arm, other in baselines.items() if other and other != arm}
        for (arm, other), factor in (several | factors).items():
            labels = {"arm": self.labels[arm], "baseline": self.labels[other]}
            family = _key([factor, getattr(other, factor, None), other.rule])
            yield {"factor": factor, "family_key": family, **labels, "to_baseline": baselines[arm] == other}

    def _baseline_of(self, arm: Arm) -> Arm | None:
        """By default that is plain `bo` under holdout on the same rows, or else the study's first of each."""
        split = {key: value for key, value in json.loads(arm.resampling).items() if key in SPLIT_OPTIONS}
        first = next(iter(self._groups))
        wanted = {
            "optimizer": [_key({"name": "bo"}), first.optimizer],
            "resampling": [_key({"name": "holdout", **split}), first.resampling],
            "space": [],
        }
        for factor, label in self._baseline.model_dump(exclude_none=True).items():
            wanted[factor] = [getattr(other, factor) for other, level in self._levels.items() if level[factor] == label]

        def within(spaces: list[str]) -> Arm | None:
            candidates = (
                arm._replace(optimizer=optimizer, resampling=resampling, space=space, rule=PLAIN_RULE)
                for optimizer, resampling, space in product(wanted["optimizer"], wanted["resampling"], spaces)
            )
            return next(filter(self._groups.__contains__, candidates), None)

        # A remedy is judged within its own space, and only each space's plain arm against the baseline's space.
        plain = within([arm.space])
        return within(wanted["space"]) if plain in (None, arm) else plain

    def _labelled(self) -> dict[Arm, str]:
        """Name each arm by its optimizer, its space if there are several, and how else it departs from the first."""
        labels: dict[Arm, str] = {}
        first, taken = next(iter(self._groups), None), set()
        spaces_differ = len({arm.space for arm in self._groups}) > 1
        for arm, levels in self._levels.items():
            departs = (
                factor
                for factor in Arm._fields[1:]
                if getattr(arm, factor) != getattr(first, factor) or (factor == "space" and spaces_differ)
            )
            label = " + ".join([levels["optimizer"], *(levels[factor] for factor in departs)])
            where = self._groups[arm]["experiment"]
            choices = (label if n == 0 else f"{label} ({where}{f' {n}' * (n > 1)})" for n in count())
            labels[arm] = next(choice for choice in choices if choice not in taken)
            taken.add(labels[arm])
        return labels


def _arm_of(group: Row, metric_varies: bool) -> Arm:
    settings = group["settings"]
    # An imported search's number of trials is an outcome, not a budget.
    budget = [settings.get(key) for key in ("iterations", "fits", "stop", "limits")] if "seed" in settings else None
    space = [settings.get("learners"), settings.get("space")]
    # A refit only adds a second test score, and leaves the search as it is.
    resampling = _without(settings["resampling"], "refit")
    parts = (settings["optimizer"], resampling, space, budget, metric_varies and _metric_key(group))
    return Arm._make([*map(_key, parts), PLAIN_RULE])


def _metric_key(group: Row) -> str:
    return _key([group["settings"].get("metric"), group["settings"].get("costs")])


def _level_labels(group: Row, arm: Arm) -> dict[str, str]:
    settings = group["settings"]
    budget = f"{settings['fits']} fits" if "fits" in settings else f"{settings['iterations']} trials"
    stops = [f"stop at {rule} {value}".removesuffix(" True") for rule, value in settings.get("stop", {}).items()]
    return {
        "optimizer": group["optimizer"],
        "resampling": group["resampling"],
        "space": space_title(settings),
        "budget": ", ".join([budget, *stops]),
        "metric": "/".join(metrics_in(settings.get("metric"))) or "the default metric",
        "rule": arm.rule,
    }


def _without(settings: Row, *keys: str) -> Row:
    return {key: value for key, value in settings.items() if key not in keys}


def _key(settings: object) -> str:
    return json.dumps(settings, sort_keys=True)
