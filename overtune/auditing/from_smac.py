"""Read searches from SMAC 2's output folders."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from overtune.auditing.searches import ForeignTrial, Hints, Search, finite, named_extras, pick_objective
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.trial import Status

HISTORY = "runhistory.json"
# Up to SMAC 2.2, a run history entry is an array with its fields in this order.
OLD_FIELDS = ("config_id", "instance", "seed", "budget", "cost", "time", "status", "starttime", "endtime",
              "additional_info")  # fmt: skip
RUNNING = 0
STATUSES: dict[int, Status] = {1: "ok", 2: "error", 3: "timeout", 4: "memory"}


def read_smac(file: Path, name: str, hints: Hints) -> Search:
    try:
        history, scenario = json.loads(file.read_bytes()), file.with_name("scenario.json")
        entries = [e if isinstance(e, dict) else dict(zip(OLD_FIELDS, e, strict=True)) for e in history["data"]]
        entries = [entry for entry in entries if entry["status"] != RUNNING]
        objectives = json.loads(scenario.read_bytes())["objectives"] if scenario.exists() else None
        trials = _trials(entries, history["configs"], objectives, hints)
        origins = " ".join(map(str, history.get("config_origins", {}).values()))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OvertuneError(f"{file} is not a whole run history of SMAC 2 ({type(error).__name__}: {error}).") from None
    return Search(name, "SMAC", "minimize", trials, adaptive=True if "Acquisition" in origins else None)


def _trials(
    entries: list[dict[str, Any]], configs: dict[str, Any], objectives: Any, hints: Hints
) -> list[ForeignTrial]:
    width = max((len(entry["cost"]) for entry in entries if isinstance(entry["cost"], list)), default=1)
    objective = pick_objective(objectives if isinstance(objectives, list) else list(map(str, range(width))), hints)
    # SMAC runs a promising configuration again on further seeds or instances, and goes by their mean.
    repeats: defaultdict[tuple[int, float | None], list[Any]] = defaultdict(list)
    for entry, extra in zip(entries, named_extras([e["additional_info"] or {} for e in entries], hints), strict=True):
        cost = finite(entry["cost"][objective] if isinstance(entry["cost"], list) else entry["cost"])
        repeats[entry["config_id"], entry["budget"]].append(entry | extra | {"cost": cost})
    trials = []
    for (config_id, budget), own in repeats.items():
        status: Status = next((STATUSES[entry["status"]] for entry in own if entry["status"] != 1), "ok")
        costs, tests = ([entry[key] for entry in own] for key in ("cost", "test"))
        by_instance = sorted((str(entry["instance"]), entry["cost"] or 0.0) for entry in own)
        are_folds = len(own) == len({instance for instance, _ in by_instance}) > 1
        trials.append(
            ForeignTrial(
                configs[str(config_id)],
                None if None in costs else fmean(costs),
                status,
                [cost for _, cost in by_instance] if are_folds else own[0]["folds"],
                None if None in tests else fmean(tests),
                budget or len(own),
            )
        )
    return trials
