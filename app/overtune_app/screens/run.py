"""One run, down to a trial and the code that replays it."""

import json
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from overtune_app.figures import curves, marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table
from overtune_warehouse.output.wording import as_score, decimals, metric_title, number

REPLAY = """\
import overtune

trial = overtune.replay({store!r}, {run_id!r}, {iteration}{fold})
trial.pipeline.fit(*trial.train)
X_test, y_test = trial.test
predictions = trial.pipeline.predict(X_test)
"""
COLUMNS = (
    "iteration",
    "learner",
    "origin",
    "status",
    "fidelity",
    "train_loss",
    "val_loss",
    "test_loss",
    "moe",
    "incumbent",
    "error",
)


def show(view: StudyView) -> None:
    order = view.groups.select("group_id", "position", "folds")
    runs = view.table("runs").join(order, on="group_id").sort("position", "repetition")
    if runs.is_empty():
        prose("No run of this study has a result yet.")
        return
    run = narrow(runs, "dataset", "experiment", "resampling", "optimizer", "repetition").row(0, named=True)
    trials = view.warehouse.query("FROM trials WHERE run_id = $run ORDER BY iteration", run=run["run_id"])
    metric, places = run["metric"], decimals(run["metric"], run["val_loss"])
    if run["incumbent"] is None:
        prose("Every trial of this run failed, so it stays out of all averages.")
    elif run["test_loss"] is None:
        score = number(as_score(run["val_loss"], metric), places)
        prose(
            f"Trial {run['incumbent']} of {run['trials']} won, with {metric_title(metric)} {score} on "
            "validation. It has no test score."
        )
        show_figures([_validation(view, trials.with_columns(optimizer=pl.lit(run["optimizer"])), metric)], per_row=1)
    else:
        scores = [number(as_score(run[key], metric), places) for key in ("val_loss", "test_loss")]
        prose(
            f"Trial {run['incumbent']} of {run['trials']} won, "
            f"with {metric_title(metric)} {scores[0]} on validation and "
            f"{scores[1]} on test. Its MOE is {number(run['selected_moe'], places)}, its regret "
            f"{number(run['regret'], places)} and its overtuning {number(run['overtuning'], places)}."
        )
        show_figures(_figures(view, trials.with_columns(optimizer=pl.lit(run["optimizer"])), metric))
    imported = run["run_seed"] is None
    cost = "" if imported else f" {run['cpu_seconds']:.0f} CPU seconds,"
    note(f"Run {run['run_id']}: {run['failed_trials']} failed trials,{cost} ended by {run['stop_reason']}.")

    st.subheader("A trial")
    left, right = st.columns(2, gap="large")
    with left:
        numbers = ["winner"] * bool(run["incumbent"]) + list(map(str, trials["iteration"]))
        chosen = choose(
            "Trial",
            "trial",
            numbers,
            title=lambda text: f"{run['incumbent']} (the winner)" if text == "winner" else text,
        )
        trial = trials.row((run["incumbent"] if chosen == "winner" else int(chosen)) - 1, named=True)
        if trial["error"]:
            prose(trial["error"])
        if trial["config"]:
            st.code(json.dumps(json.loads(trial["config"]), indent=2), "json", wrap_lines=True)
        else:
            note(f"A {trial['learner']}. An export keeps the configurations of incumbents only.")
    if not imported and run["task"] != "benchmark":
        with right:
            _show_replay(view, run, trials, trial["iteration"])
    st.subheader("All trials")
    show_table(trials.select(COLUMNS), "trials", trials)


def _show_replay(view: StudyView, run: dict[str, Any], trials: pl.DataFrame, iteration: int) -> None:
    exported = trials["config"].null_count() or trials["fit_seconds"].count() == 0
    prose("Replay it as a plain scikit-learn pipeline", "figure-title")
    store = "results" if exported else view.warehouse.store.location
    fold = ", fold=0" if trials["fits"][iteration - 1] > 1 or run["folds"] > 1 else ""
    st.code(REPLAY.format(store=store, run_id=run["run_id"], iteration=iteration, fold=fold), "python", wrap_lines=True)
    if exported:
        note("This is an export, which holds no data. Run its study first: the same settings give the same run ids.")


def _validation(view: StudyView, trials: pl.DataFrame, metric: str) -> Figure:
    scored = trials.drop_nulls("val_loss").select("iteration", "optimizer", "val_loss", "incumbent_val_loss")
    base = alt.Chart(marks.as_scores(scored, metric, "val_loss", "incumbent_val_loss"), height=marks.HEIGHT)
    y: dict[str, Any] = {"title": marks.axis_title("Validation", metric), "scale": alt.Scale(zero=False)}
    points = base.mark_circle(opacity=0.5).encode(y=alt.Y("val_loss:Q", **y))
    line = base.mark_line(interpolate="step-after").encode(y=alt.Y("incumbent_val_loss:Q", **y))
    return Figure(
        "Progress", (points + line).encode(marks.by_iteration(), view.colour(trials)), "The line is the incumbent."
    )


def _figures(view: StudyView, trials: pl.DataFrame, metric: str) -> list[Figure]:
    incumbents = trials.with_columns(val_loss="incumbent_val_loss", selected_test_loss="incumbent_test_loss")
    progress = curves.progress_lines(view, incumbents, metric, interpolate="step-after")
    scored = trials.filter(pl.col("moe").is_not_null() & ~pl.col("diverged")).select(
        "iteration", "learner", "moe", "optimizer", winning=pl.col("iteration") == pl.col("incumbent")
    )
    points = (
        alt.Chart(scored, height=marks.HEIGHT + 40)
        .mark_circle()
        .encode(
            marks.by_iteration(),
            alt.Y("moe:Q", title=marks.moe_title("Trial's", metric)),
            view.colour(trials),
            size=alt.when(alt.datum.winning).then(alt.value(110)).otherwise(alt.value(22)),
            opacity=alt.when(alt.datum.winning).then(alt.value(1)).otherwise(alt.value(0.5)),
            tooltip=marks.tips("iteration:Q", "learner:N", "moe:Q"),
        )
    )
    return [
        Figure("Progress", progress, curves.GAP),
        Figure(
            "Each trial's MOE",
            marks.zero_line("y") + points,
            "Large points became the incumbent. Diverged trials are left out.",
        ),
    ]
