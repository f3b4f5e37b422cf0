"""One run, down to a trial and the code that replays it."""

import json
from typing import Any

import altair as alt
import polars as pl
import streamlit as st

from overtune_app.audited import audited_searches
from overtune_app.figures import curves, marks
from overtune_app.figures.marks import Figure
from overtune_app.replay_code import replay_code
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table, show_verdict
from overtune_warehouse.output.wording import as_score, count, decimals, higher_is_better, listed, metric_title, number

# The columns of the table of trials, with their headings.
COLUMNS = {
    "iteration": "Trial",
    "learner": "Learner",
    "origin": "Origin",
    "status": "Status",
    "fidelity": "Fidelity",
    "train_loss": "Training loss",
    "val_loss": "Validation loss",
    "test_loss": "Test loss",
    "refit_test_loss": "Test loss after a refit",
    "moe": "MOE",
    "incumbent": "Incumbent",
    "error": "Error",
}
WINNER = "winner"


def show(view: StudyView) -> None:
    order = view.groups.select("group_id", "position")
    runs = view.table("runs").join(order, on="group_id").sort("position", "repetition")
    if runs.is_empty():
        prose("No run of this study has a result yet.")
        return
    run = narrow(runs, "dataset", "experiment", "resampling", "optimizer", "repetition").row(0, named=True)
    trials = view.warehouse.query("FROM trials WHERE run_id = $run ORDER BY iteration", run=run["run_id"])
    if audited := audited_searches(view, run["run_id"]):
        show_verdict(audited[0])
    else:
        prose(_answer(run))
    if run["incumbent"] is not None:
        drawn, metric = trials.with_columns(arm=pl.lit(run["optimizer"])), run["metric"]
        if run["test_loss"] is None:
            show_figures([_validation(view, drawn, metric)], per_row=1)
        else:
            show_figures(_figures(view, drawn, metric))
    facts = f"Run {run['run_id']} had {count(run['failed_trials'], 'failed trial')}"
    if not view.is_imported:
        facts += f" and took {run['cpu_seconds']:,.1f} CPU seconds. Its reason to stop: {run['stop_reason']}"
    note(f"{facts}.")

    st.subheader("A trial")
    with st.columns(3)[0]:
        trial = _choose_trial(run, trials)
    if trial["error"]:
        prose(trial["error"])
    if trial["config"]:
        st.code(json.dumps(json.loads(trial["config"]), indent=2), "json", wrap_lines=True)
    elif trial["learner"]:
        prose(f"Its learner is {trial['learner']}.")
    if not view.is_imported and run["task"] != "benchmark":
        code, sentences = replay_code(view, run, trial)
        prose("Replay it as a plain scikit-learn pipeline", "figure-title")
        prose(" ".join(sentences))
        if code:
            st.code(code, "python", wrap_lines=True)
    elif not (trial["config"] or view.is_imported):
        note("An export keeps the configurations of incumbents only.")
    st.subheader("All trials")
    if higher_is_better(run["metric"]):
        note(f"A loss is 1 minus {metric_title(run['metric'])}, so lower is better.")
    empty = [column for column in COLUMNS if not trials[column].count()]
    empty += ["fidelity"] if (trials["fidelity"] == 1).all() else []
    show_table(trials.select(**{heading: name for name, heading in COLUMNS.items() if name not in empty}), "trials")


def _answer(run: dict[str, Any]) -> str:
    if run["incumbent"] is None:
        return "Every trial of this run failed, so it stays out of all averages."
    metric, places = run["metric"], decimals(run["metric"], run["val_loss"])
    val, test = (number(as_score(run[key], metric), places) for key in ("val_loss", "test_loss"))
    won = f"Trial {run['incumbent']} of {run['trials']} won, with {metric_title(metric)} {val} on validation"
    if run["test_loss"] is None:
        return f"{won}. It has no test score."
    moe, regret, overtuning = (number(run[key], places) for key in ("selected_moe", "regret", "overtuning"))
    answer = f"{won} and {test} on test. Its MOE is {moe}, its regret {regret} and its overtuning {overtuning}."
    if run["refit_test_loss"] is None:
        return answer
    measures = [
        f"{name} {number(value, places)}"
        for name in ("regret", "overtuning")
        if (value := run[f"refit_{name}"]) is not None
    ]
    return (
        f"{answer} After a refit it scores {number(as_score(run['refit_test_loss'], metric), places)}, with "
        f"{listed(measures)}."
    )


def _choose_trial(run: dict[str, Any], trials: pl.DataFrame) -> dict[str, Any]:
    iterations = {WINNER: run["incumbent"]} if run["incumbent"] else {}
    iterations |= {str(iteration): iteration for iteration in trials["iteration"]}
    titles = {WINNER: f"{run['incumbent']} (the winner)"}
    chosen = choose("Trial", "trial", list(iterations), title=lambda option: titles.get(option, option))
    return trials.row(iterations[chosen] - 1, named=True)


def _validation(view: StudyView, trials: pl.DataFrame, metric: str) -> Figure:
    scored = trials.drop_nulls("val_loss").select("iteration", "arm", "val_loss", "incumbent_val_loss")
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
        "iteration", "learner", "moe", "arm", winning=pl.col("iteration") == pl.col("incumbent")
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
