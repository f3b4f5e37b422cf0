"""The code that replays a trial and prints its test loss, with what its reader must know."""

import json
from typing import Any, NamedTuple

from overtune_app.study_view import StudyView
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.manifest import stored_manifest
from overtune_warehouse.output.wording import as_score, decimals, higher_is_better, metric_title

OPENING = """\
import overtune
from threadpoolctl import threadpool_limits

store = {store!r}
"""
ONE_FOLD = """\
trial = overtune.replay(store, {run_id!r}, {iteration}{trust})
with threadpool_limits(1):  # The study used one thread.
    trial.pipeline.fit(*trial.train)
    loss = trial.loss(*trial.test)
"""
SEVERAL_FOLDS = """\
losses = []
for fold in range({fits}):
    trial = overtune.replay(store, {run_id!r}, {iteration}, fold{trust})
    with threadpool_limits(1):  # The study used one thread.
        trial.pipeline.fit(*trial.train)
        losses.append(trial.loss(*trial.test))
loss = sum(losses) / len(losses)
"""
CLOSING = 'print(f"{{loss:.{places}f}}")\n'


class ReplayCode(NamedTuple):
    # The code is None if the trial cannot be replayed, and the sentences then say why.
    code: str | None
    sentences: list[str]


def replay_code(view: StudyView, run: dict[str, Any], trial: dict[str, Any]) -> ReplayCode:
    """Return the code for a row of `trials`, which belongs to a row of `runs` that fitted models."""
    store, settings = view.warehouse.store, json.loads(run["settings"])
    if trial["config"] is None:
        return ReplayCode(None, ["It cannot be replayed, as an export keeps the configurations of incumbents only."])
    places = decimals(run["metric"], trial["test_loss"]) + 1
    sentences = [_outcome(run["metric"], trial, places)]
    if not (store.version(trace_key(run["run_id"])) or store.version(f"datasets/{settings['dataset']}.parquet")):
        manifest = stored_manifest(store, view.name)
        if manifest and manifest.study and (file := manifest.study.datasets[settings["dataset"]].path):
            reason = f"It cannot be replayed here, as the run used the file {file} and an export holds no data."
            return ReplayCode(None, [reason, "Replay it from the store that the export was made from."])
        sentences.append("An export holds no data, so the dataset is loaded from its source and checked.")
    plugins = [one for one in (*settings.get("learners", []), settings.get("space")) if isinstance(one, dict)]
    if plugins:
        sentences.append("The code runs the study's plug-in from the store, so run it only if you trust that.")
    if uses := sorted({name for plugin in plugins for name in plugin.get("uses", {})}):
        sentences.append(
            f"The store does not hold what the plug-in uses: {', '.join(uses)}. "
            "Save the code beside the plug-in, and run it there."
        )
    if not store.folder:
        sentences.append("It needs the bucket's AWS_* variables.")
    code = (OPENING + (SEVERAL_FOLDS if trial["fits"] > 1 else ONE_FOLD) + CLOSING).format(
        store=str(store.folder.resolve()) if store.folder else store.location,
        run_id=run["run_id"],
        iteration=trial["iteration"],
        fits=trial["fits"],
        trust=", trust_plugins=True" if plugins else "",
        places=places,
    )
    return ReplayCode(code, sentences)


def _outcome(metric: str, trial: dict[str, Any], places: int) -> str:
    if (loss := trial["test_loss"]) is None:
        return "This code fits the trial again. The search recorded no test loss to compare with."
    mean = f", as the mean over {trial['fits']:,} folds" if trial["fits"] > 1 else ""
    score = f"{as_score(loss, metric):.{places}f}" if higher_is_better(metric) else ""
    meaning = f"{metric_title(metric)} {score}".strip()
    return f"This code prints the trial's test loss, {loss:.{places}f} ({meaning}){mean}."
