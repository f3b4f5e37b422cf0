"""`overtune audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from overtune.commands.data_options import in_option_words
from overtune.commands.terminal import print_table, say, tell
from overtune_runner.errors import OvertuneError, without_password
from overtune_runner.metrics import UNKNOWN_METRIC
from overtune_runner.store import Store
from overtune_warehouse.audit.searches import Hints
from overtune_warehouse.audit.sources import read_searches
from overtune_warehouse.audit.verdict import Audit, audit_search
from overtune_warehouse.wording import count, decimals, is_score, metric_title, number

METHODS = {
    "bootstrap": "Expected, by the bootstrap",
    "calibrated": "Expected, from searches like it",
    "tibshirani": "Expected, from the folds",
}


def audit_source(source: str, hints: Hints, location: str | None, name: str, as_json: bool) -> None:
    with in_option_words(without_password(source)):
        audited, refusals = [], []
        for search in read_searches(source, hints):
            try:
                audited.append((search, audit_search(search, hints)))
            except OvertuneError as error:
                refusals.append(str(error))
        if not audited:
            raise OvertuneError(" ".join(refusals))
    for refusal in refusals:
        tell(f"Left out: {refusal}")
    if as_json:
        print(json.dumps({"searches": [_as_data(audit) for _, audit in audited]}, default=str))
    else:
        for _, audit in audited:
            _describe(audit)
    if location:
        from overtune.commands.build import build_and_tell
        from overtune_warehouse.audit.importing import import_searches

        folder = "database" if "://" in source else Path(source).resolve().parent.name
        titles = import_searches(store := Store(location), name, audited, folder)
        tell(f"Imported into the study {name!r} as: {', '.join(titles)}")
        build_and_tell(store)


def _as_data(audit: Audit) -> dict[str, Any]:
    data = {key: value for key, value in asdict(audit).items() if key != "scale"}
    best = next(iter(audit.estimates.values()), None)
    luck = best and best.shifted(-audit.validation_loss)
    return data | {
        "best_value": audit.scale.value(audit.validation_loss),
        "estimated_loss": best and best.estimate,
        "interval": best and [best.low, best.high],
        "luck": luck and asdict(luck),
        "moe": None if audit.test_loss is None else audit.test_loss - audit.validation_loss,
    }


def _describe(audit: Audit) -> None:
    scale = audit.scale
    places = decimals(UNKNOWN_METRIC, scale.value(audit.validation_loss))

    def value(loss: float) -> str:
        return number(scale.value(loss), places)

    def size(difference: float) -> str:
        return number(difference / abs(scale.factor), places)

    ended = [f"{n:,} {word}" for n, word in ((audit.failed_trials, "failed"), (audit.stopped_trials, "pruned")) if n]
    counts = ", ".join([count(audit.trials, "trial"), *ended])
    say(f"\n{audit.name} ({audit.tool}): {counts}. Trial {audit.best_trial} won.")
    rows = [["Best validation value", value(audit.validation_loss), ""]]
    if audit.test_loss is not None:
        rows.append(["Its test value", value(audit.test_loss), ""])
    for method, estimate in audit.estimates.items():
        ends = sorted((end for end in (estimate.low, estimate.high) if end is not None), key=scale.value)
        rows.append([METHODS[method], value(estimate.estimate), " to ".join(map(value, ends))])
    title = metric_title(audit.metric) if audit.metric else "score"
    if audit.metric and is_score(audit.metric) and scale.factor > 0:
        title = f"minus {title}" if scale.offset else f"1 - {title}"
    elif scale.factor < 0 and audit.metric and not is_score(audit.metric):
        title = f"minus {title}"
    heading = f"{title}, {'lower' if scale.factor > 0 else 'higher'} is better"
    print_table([heading, "Value", "90% range"], rows, right=[1, 2])
    if audit.test_loss is not None:
        moe = audit.test_loss - audit.validation_loss
        say(f"On the test rows the winner is {size(abs(moe))} {'worse' if moe > 0 else 'better'} than on validation.")
        if audit.regret:
            say(f"The best trial on the test rows is {size(audit.regret)} better than the winner.")
        if audit.overtuning:
            say(f"The search overtuned: an earlier leader is {size(audit.overtuning)} better on the test rows.")
    if best := next(iter(audit.estimates.values()), None):
        say(f"About {size(max(best.estimate - audit.validation_loss, 0))} of the best validation value is luck.")
    if audit.within_one_error:
        first = f" The first was trial {audit.enough_trials}." if audit.enough_trials else ""
        say(f"Within one standard error of the winner: {count(audit.within_one_error, 'trial')}.{first}")
    for line in audit.missing:
        say(f"Missing: {line}")
