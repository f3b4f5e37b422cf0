"""Read searches from Optuna's storages, through Optuna itself."""

import io
import shutil
import tempfile
import warnings
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from overtune.auditing.searches import ForeignTrial, Hints, Search, finite, named_extras, pick_objective
from overtune_runner.core.errors import OvertuneError, unknown_choice, without_password
from overtune_runner.core.trial import Status

SQLITE_START, JOURNAL_START = b"SQLite format 3", b'{"op_code"'
STATUSES: dict[str, Status] = {"COMPLETE": "ok", "FAIL": "error", "PRUNED": "stopped"}


def read_optuna(source: str | Path, hints: Hints) -> list[Search]:
    """Read the studies in `source`, which is a database address, an SQLite file or a journal file."""
    # Optuna is slow to import, and the other sources do not need it.
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            storage = _open(optuna, source, Path(scratch))
            names = optuna.get_all_study_names(storage)
            if hints.study is not None and hints.study not in names:
                raise OvertuneError(unknown_choice("study", hints.study, names))
            chosen = [name for name in names if hints.study in (None, name)]
            return [read_study(optuna.load_study(study_name=name, storage=storage), hints) for name in chosen]
        except OvertuneError:
            raise
        except Exception as error:  # Each database driver has errors of its own.
            reason = without_password(str(error).partition("\n")[0])
            raise OvertuneError(f"Optuna cannot open it ({type(error).__name__}: {reason})") from None


def _open(optuna: Any, source: str | Path, scratch: Path) -> Any:
    if isinstance(source, Path):
        # Optuna may write to what it opens, so it gets a copy.
        for suffix in ("", "-wal"):
            if Path(f"{source}{suffix}").exists():
                shutil.copyfile(f"{source}{suffix}", scratch / f"copy{suffix}")
        with source.open("rb") as file:
            if file.read(len(JOURNAL_START)) == JOURNAL_START:
                return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(scratch / "copy")))
        source = f"sqlite:///{scratch / 'copy'}"
        # The copy of an older Optuna's file is brought up to date. A server's database is never changed.
        older = optuna.storages.RDBStorage(source, skip_compatibility_check=True, skip_table_creation=True)
        if older.get_current_version() != older.get_head_version():
            # The migrations narrate each step.
            with redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
                older.upgrade()
    return optuna.storages.RDBStorage(source, skip_table_creation=True)


def read_study(study: Any, hints: Hints) -> Search:
    objective = pick_objective(study.metric_names or list(map(str, range(len(study.directions)))), hints)
    ended = [trial for trial in study.get_trials(deepcopy=False) if trial.state.name in STATUSES]
    trials = [
        ForeignTrial(trial.params, finite(trial.values and trial.values[objective]), _status(trial), **extra)
        for trial, extra in zip(ended, named_extras([trial.user_attrs for trial in ended], hints), strict=True)
    ]
    return Search(study.study_name, "Optuna", study.directions[objective].name.lower(), trials)


def _status(trial: Any) -> Status:
    """Count a trial that breaks a constraint as stopped, since it cannot win."""
    is_infeasible = any(not value <= 0 for value in trial.constraints.values())
    return "stopped" if is_infeasible and trial.state.name == "COMPLETE" else STATUSES[trial.state.name]
