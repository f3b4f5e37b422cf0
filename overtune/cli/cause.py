"""Leaves the cause of a failure where Kubernetes picks it up, so that Argo shows it beside the exit code."""

import os
from contextlib import suppress
from pathlib import Path

from overtune.cli.terminal import printable

CAUSE_FILE_VARIABLE = "OVERTUNE_CAUSE_FILE"
# Argo keeps the message of every failed pod in one object of at most 1 MB.
MAX_CHARACTERS = 400


def leave_cause(text: str) -> None:
    if file := os.environ.get(CAUSE_FILE_VARIABLE):
        with suppress(OSError):
            Path(file).write_text(" ".join(printable(text).split())[:MAX_CHARACTERS], encoding="utf-8")
