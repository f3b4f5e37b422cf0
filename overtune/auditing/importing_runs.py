"""Puts a table of many runs into a store, as a study that the warehouse and the app open."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from overtune.auditing.from_tables import direction_of
from overtune.auditing.importing import IMPORTED, NO_SCORE
from overtune.auditing.run_tables import SCORES, RunTable
from overtune.auditing.searches import Direction, Hints, Scale, Search
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.core.metrics import METRICS, UNKNOWN_METRIC, metric_named
from overtune_runner.storage.packs import write_pack
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import SCHEMA, Trace
from overtune_runner.study import manifest

TRIALS_PER_PACK = 250_000
# Scores are taken for two forms only if they lie this far apart, as a share of their size.
MIN_FORM_GAP = 0.4
# The labels that other tools give to what the findings single out.
KINDS = {
    "optimizer": {"random": r"random([ _-]?(search|sampler))?|rs"},
    "resampling": {
        "holdout": r"hold[ _-]?out",
        "cv": r"[\d _-]*(k?[ _-]?fold)?[ _-]?(cv|cross[ _-]?validation|fold)[\d _-]*",
    },
}


@dataclass(frozen=True)
class Source:
    """What the user says of a table, beside the roles of its columns."""

    study: str
    file_name: str
    # The hash of the file's path tells a newer state of the file from another file, and `content` tells the states
    # apart.
    path_hash: str
    content: str
    val_column: str
    metric: str | None
    direction: Direction | None
    test_share: float


def check_name_is_free(store: Store, source: Source, replace: bool) -> None:
    earlier = manifest.stored_manifest(store, source.study)
    if earlier and not replace and (earlier.study or earlier.source != source.path_hash):
        raise OvertuneError(
            f"{store} holds another study named {source.study!r}. Give another --name, or add --replace."
        )


def store_runs(store: Store, table: RunTable, source: Source) -> pl.DataFrame:
    """Store the study and return its runs. The manifest goes last, so an earlier import stays whole until then."""
    runs = _described(table, source)
    trials = _as_losses(table.trials, runs.sort("run")).drop("run")
    lengths = table.trials["run"].unique_counts()
    runs = runs.with_columns(
        trials=lengths.gather(runs["run"]), start=(lengths.cum_sum() - lengths).gather(runs["run"])
    )
    runs = runs.with_columns(pack=(pl.col("trials").cum_sum() - 1) // TRIALS_PER_PACK)
    rows = trials.to_arrow().cast(SCHEMA.empty_table().select(trials.columns).schema)
    prefix, written = f"{IMPORTED}-{digest(source.study)}-", set()
    for (number,), own in runs.group_by("pack", maintain_order=True):
        traces = [Trace(_header(run, source), rows.slice(run["start"], run["trials"])) for run in own.to_dicts()]
        written.add(write_pack(store, f"{prefix}{source.content}-{number:03}", traces, level=3))
    listed = runs.with_columns(study=pl.lit(source.study), metric="stored_metric")
    listed = listed.with_columns(pl.lit(None).alias(name) for name in manifest.SCHEMA.names if name not in listed)
    planned = listed.select(manifest.SCHEMA.names).to_arrow().cast(manifest.SCHEMA)
    manifest.store_manifest(store, manifest.Manifest(None, planned, source=source.path_hash))
    for key in store.versions("packs").keys() - written:
        if key.startswith(f"packs/{prefix}"):
            store.delete(key)
    return listed


def _described(table: RunTable, source: Source) -> pl.DataFrame:
    """Return the runs with their ids, final labels, and the conversion of their scores to losses."""
    defaults = {
        "dataset": source.file_name,
        "optimizer": "unnamed",
        "resampling": IMPORTED,
        "metric": source.metric or "",
    }
    runs = table.runs.join(_scales(table, source), on=["dataset", "metric"], maintain_order="left")
    runs = runs.with_columns(
        pl.col(role).replace("", label if (runs[role] == "").all() else "none") for role, label in defaults.items()
    )
    space = pl.when((pl.col("space") != "").any()).then(pl.col("space").replace("", "none"))
    metric = pl.when((pl.col("metric").n_unique().over("dataset") > 1).any()).then("metric")
    kinds = {
        f"{role}_name": pl.coalesce(
            *(
                pl.when(pl.col(role).str.contains(f"(?i)^({pattern})$")).then(pl.lit(name))
                for name, pattern in names.items()
            ),
            pl.lit(IMPORTED),
        )
        for role, names in KINDS.items()
    }
    runs = runs.with_columns(
        **kinds,
        space=space,
        experiment=pl.concat_str(space, metric, separator=", ", ignore_nulls=True).replace("", "main"),
        dataset_key=pl.format("imported-{}", "dataset"),
        run_id=pl.Series([digest(IMPORTED, source.study, source.content, run) for run in runs["run"]]),
    )
    # The first optimizer and resampling are the baseline, so those are random search and holdout if there are any.
    order = pl.arg_sort_by(pl.col("resampling_name") != "holdout", pl.col("optimizer_name") != "random", "run")
    return runs.select(pl.all().gather(order))


def _scales(table: RunTable, source: Source) -> pl.DataFrame:
    """Return how each dataset's scores under each metric become losses, and the size of its median loss."""
    cases = table.runs.select("run", "dataset", "metric").with_columns(
        case=pl.col("run").min().over("dataset", "metric")
    )
    scored = table.trials.filter(status="ok").select("run", *SCORES).join(cases.select("run", "case"), on="run")
    _refuse_mixed_forms(scored)
    val = pl.col("val")
    facts = scored.group_by("case").agg(lowest=val.min(), highest=val.max(), median=val.median())
    if facts.is_empty():
        raise OvertuneError(f"no trial has a score in {source.val_column!r}.")
    cases, rows = cases.unique("case").join(facts, on="case", how="left").fill_null(0.0), []
    is_mixed = cases["metric"].n_unique() > 1
    for case in cases.sort("case").to_dicts():
        name = metric_named(case["metric"]) if case["metric"] else source.metric
        # Among several metrics, the sign of an error says its direction, and the option speaks of the scores.
        given = None if is_mixed and name and not METRICS[name].higher_is_better else source.direction
        ends = pl.Series([case["lowest"], case["highest"]])
        direction = direction_of(source.val_column, ends, Hints(direction=given, metric=name))
        search = Search(case["dataset"] or source.file_name, "table", direction, [])
        scale = Scale.of(search, name, case["lowest" if direction == "minimize" else "highest"])
        rows.append(
            {
                "dataset": case["dataset"],
                "metric": case["metric"],
                "stored_metric": name or UNKNOWN_METRIC,
                "task": "regression" if name and METRICS[name].for_regression else "unknown",
                "direction": direction,
                "offset": float(scale.offset),
                "factor": scale.factor,
                "median_loss": abs(scale.loss(case["median"])) or 1.0,
            }
        )
    scales = pl.DataFrame(rows)
    if len(alike := scales.filter(pl.len().over("dataset", "stored_metric") > 1)):
        raise OvertuneError(
            f"one dataset has the metrics {alike['metric'][0]!r} and {alike['metric'][1]!r}, which overtune cannot "
            "tell apart. Import each as a study of its own."
        )
    return scales


def _refuse_mixed_forms(scored: pl.DataFrame) -> None:
    """Refuse a dataset on which some runs' scores, or all test scores, are written in another form than the rest."""
    medians = scored.group_by("case", "run").agg(pl.col(SCORES).median())
    for _, runs in medians.group_by("case"):
        val, others = runs["val"].sort(), [runs[score].drop_nulls().sort() for score in SCORES[1:]]
        # The widest gap between the runs parts two forms, if there are two.
        gap = val.diff().arg_max() or 0
        for one, other in [(val[:gap], val[gap:]), *((val, test) for test in others)]:
            if min(len(one), len(other)) and _are_forms_of_one_score(one, other, of_same_trials=one is val):
                raise OvertuneError(
                    f"on one dataset, some scores are about {one[len(one) // 2]:.3g} and others about "
                    f"{other[len(other) // 2]:.3g}. Write them all in one form: as fractions or as percentages, and as "
                    "scores or as losses."
                )


def _are_forms_of_one_score(one: pl.Series, other: pl.Series, of_same_trials: bool) -> bool:
    """Return whether two sets of sorted values lie far apart, but would agree if one were converted."""
    a, b = one[len(one) // 2], other[len(other) // 2]
    is_apart = max(other[0] - one[-1], one[0] - other[-1]) > max(MIN_FORM_GAP * max(abs(a), abs(b)), 0.1)
    # A good run and a poor one can really have scores that sum to 1.
    forms = [100 * a, a / 100, *[1 - a, -a] * of_same_trials]
    return bool(is_apart and any(abs(form - b) < 0.2 * abs(b) for form in forms))


def _as_losses(trials: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    is_ok, (offset, factor) = (
        pl.col("status") == "ok",
        (runs[name].gather(trials["run"]) for name in ("offset", "factor")),
    )
    return trials.select(
        "run",
        "config",
        "status",
        *(pl.when(is_ok).then(offset + factor * pl.col(score)).alias(f"{score}_loss") for score in SCORES),
        iteration=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("run"),
        origin=pl.lit(IMPORTED),
        error=pl.when(pl.col("status").is_in(["error", "timeout"])).then(pl.lit(NO_SCORE)),
        fidelity=pl.col("fidelity") / pl.col("fidelity").max().over("run"),
    )


def _header(run: dict[str, Any], source: Source) -> dict[str, Any]:
    settings: dict[str, Any] = {role: {"name": run[f"{role}_name"], IMPORTED: run[role]} for role in KINDS}
    settings |= {"iterations": run["trials"], "metric": run["metric"] or None}
    return {
        "run_id": run["run_id"],
        "settings": settings | ({"learners": [run["space"]]} if run["space"] else {}),
        "task": run["task"],
        "metric": run["stored_metric"],
        "constant_loss": run["median_loss"],
        "test_share": source.test_share,
        "stop_reason": "its own tool",
        "limit_fired": False,
        "versions": {},
    }
