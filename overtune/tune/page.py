"""A tuned model's report as one HTML file, with no script and no link to anything else."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import polars as pl
import vl_convert

from overtune.tune import diagnostics, wording
from overtune.tune.problem import TuningProblem
from overtune.tune.tuner import Tuning
from overtune_runner.core.types import Array
from overtune_warehouse.output.wording import metric_title

MAX_COLUMNS_SHOWN, MAX_CLASSES_SHOWN, MAX_POINTS = 15, 15, 1500
COLOUR = "#0072B2"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 900px; margin: 2em auto;
padding: 0 1em }
h2 { margin-top: 1.8em } img { max-width: 100% } .note { color: #666; font-size: 14px }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: 3px 10px; border-bottom: 1px solid #ddd; overflow-wrap: break-word }
"""


def model_page(tuning: Tuning, problem: TuningProblem, target: str) -> str:
    report, blended = tuning.report, tuning.blender.blend(tuning.blender.weights)
    cautions = [
        *(wording.dependence_sentence(one, report.metric, "--independent") for one in report.dependence),
        *report.warnings,
    ]
    parts = [
        f"<h1>A model of {escape(target)}</h1>",
        _table([wording.heading(report.metric), "", ""], wording.score_rows(report)),
        *map(_paragraph, [*wording.result_sentences(report), *cautions]),
        *_importance(tuning, problem),
        *(_classes(tuning, problem, blended) if problem.classes else _residuals(tuning, problem, blended)),
        *_trials(tuning, problem),
    ]
    head = f'<meta charset="utf-8"><title>A model of {escape(target)}</title><style>{STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}{"".join(parts)}</html>'


def _importance(tuning: Tuning, problem: TuningProblem) -> Iterator[str]:
    if (rises := diagnostics.importance(tuning, problem)) is not None:
        yield "<h2>Which columns it uses</h2>"
        rows = {"field": "column", "type": "nominal", "sort": None, "title": None}
        title = f"Change for the worse in {metric_title(problem.metric)}"
        yield _chart("Feature importance", rises.head(MAX_COLUMNS_SHOWN), {"type": "bar"}, _axis("rise", title), rows)
        yield _note(
            "Each bar is what the score loses when that column is shuffled, in one fold's validation "
            "rows, for the blend as "
            "fitted on half of the other rows. Columns that can stand in for each other both look unimportant."
        )


def _classes(tuning: Tuning, problem: TuningProblem, blended: Array) -> Iterator[str]:
    truth, decision, classes = tuning.blender.truth, tuning.model.decision, problem.classes
    counts = diagnostics.confusion(truth, decision.calls(blended), len(classes))
    shown = np.sort((-counts.sum(axis=1)).argsort(kind="stable")[:MAX_CLASSES_SHOWN])
    yield "<h2>Confusion matrix</h2>"
    body = ([f"Truly {classes[row]}", *(f"{n:,}" for n in counts[row, shown])] for row in shown)
    yield _table(["", *(f"Called {classes[column]}" for column in shown)], body)
    some = f" These are the {len(shown)} commonest classes." * (len(shown) < len(classes))
    yield _note(f"These rows chose the blend and its threshold, so new rows may do a little worse.{some}")
    probabilities = decision.probabilities(blended)
    if (threshold := decision.threshold) is not None:
        yield "<h2>The threshold</h2>"
        yield _table(
            ["Threshold", f"Share called {classes[1]}", "Recall", "Precision"],
            _thresholds(truth, probabilities[:, 1], threshold),
        )
        yield _note(
            f"To use another threshold, compare it with the column probability_{classes[1]} of the predictions."
        )
    yield "<h2>Calibration</h2>"
    what = f"Probability of {classes[1]}" if len(classes) == 2 else "Probability of the likeliest class"
    bins = diagnostics.calibration(truth, probabilities)
    span = [0, min(1.0, 1.1 * bins.select("probability", "observed").to_numpy().max())]
    x, y = _axis("probability", what, domain=span), _axis("observed", "Share that came true", domain=span)
    yield _chart(
        "Calibration", bins, {"type": "line", "point": {"color": COLOUR}}, x, y, guide=[(0, 0), (span[1], span[1])]
    )
    yield _note(f"Each point is {bins['rows'][0]:,} rows or so. On the dashed line, a probability means what it says.")


def _thresholds(truth: Array, probabilities: Array, used: float) -> Iterator[list[str]]:
    for threshold in sorted(
        {*(value for value in (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9) if abs(value / used - 1) > 0.01), used}
    ):
        called = probabilities > threshold
        precision = f"{truth[called].mean():.1%}" if called.any() else "n/a"
        yield [
            f"{threshold:.3g}{' (in use)' * (threshold == used)}",
            f"{called.mean():.1%}",
            f"{called[truth == 1].mean():.1%}",
            precision,
        ]


def _residuals(tuning: Tuning, problem: TuningProblem, blended: Array) -> Iterator[str]:
    truth, predicted = (problem.target.restored(values) for values in (tuning.blender.truth, blended[:, 0]))
    errors = truth - predicted
    rows = pl.DataFrame({"predicted": predicted, "residual": errors}).sample(min(len(truth), MAX_POINTS), seed=0)
    yield "<h2>Residuals</h2>"
    x, y = _axis("predicted", "Predicted value", zero=False), _axis("residual", "True minus predicted value")
    dots = {"type": "circle", "size": 18, "opacity": 0.5}
    yield _chart("Residuals", rows, dots, x, y, guide=[(predicted.min(), 0), (predicted.max(), 0)])
    low, high = np.quantile(errors, [0.05, 0.95])
    yield _note(
        f"These are {len(rows):,} of the validated rows. Nine in ten of all residuals lie between "
        f"{low:,.4g} and {high:,.4g}."
    )


def _trials(tuning: Tuning, problem: TuningProblem) -> Iterator[str]:
    def row(trial: dict[str, Any]) -> list[str]:
        score = trial["failure"] or wording.quoted(trial["loss"], problem.metric, tuning.report.estimated_loss)
        return [
            str(trial["trial"]),
            trial["learner"],
            score,
            f"{trial['weight']:.0%}" * bool(trial["weight"]),
            trial["settings"],
        ]

    yield "<h2>Trials</h2>"
    headings = ["Trial", "Learner", f"Validation {metric_title(problem.metric)}", "Weight", "Settings"]
    yield _table(headings, map(row, diagnostics.trial_table(tuning, problem).to_dicts()))


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', headings)}{''.join(line('td', row) for row in rows)}</table>"


def _axis(field: str, title: str, **scale: Any) -> dict[str, Any]:
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def _chart(
    title: str,
    rows: pl.DataFrame,
    mark: dict[str, Any],
    x: dict[str, Any],
    y: dict[str, Any],
    guide: Sequence[tuple[float, float]] = (),
) -> str:
    """Return a chart as an embedded image. `guide` holds the ends of a dashed line."""
    ends = [{x["field"]: float(across), y["field"]: float(up)} for across, up in guide]
    layers = [{"data": {"values": rows.to_dicts()}, "mark": mark | {"color": COLOUR}}]
    layers += [
        {"data": {"values": ends}, "mark": {"type": "line", "color": "#888", "strokeDash": [4, 4], "strokeWidth": 1}}
    ] * bool(ends)
    config = {
        "view": {"stroke": None},
        "axis": {"gridColor": "#eee", "titleFontWeight": "normal", "labelFontSize": 11, "labelLimit": 250},
    }
    size = {"width": 460} | ({"height": 300} if y["type"] == "quantitative" else {})
    svg = vl_convert.vegalite_to_svg(
        {"layer": layers, "encoding": {"x": x, "y": y}, "config": config, **size}, allowed_base_urls=[]
    )
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
