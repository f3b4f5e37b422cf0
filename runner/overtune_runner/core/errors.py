"""Errors that a user can act on. The command line shows them without a traceback."""

import errno
import re
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches

MAX_CHOICES_LISTED = 20
# A study file and Python take an option as a key, and a command takes it as a flag.
OPTIONS_ARE_FLAGS = ContextVar("options_are_flags", default=False)


class OvertuneError(Exception):
    """An error that the user can act on, such as an invalid study file or a missing run.

    The message says what is wrong, and the command line prints it without a traceback. Trying again with the same
    input cannot help, unless the error is the subclass for a failing service or disk. The input errors of the
    estimators and of `Recorder` are also instances of ValueError.

    Examples
    --------
    >>> import overtune
    >>> try:
    ...     overtune.Recorder("my-search", metric="acuracy")
    ... except overtune.OvertuneError as error:
    ...     print(str(error).partition(" Choices")[0])
    unknown metric 'acuracy'. Did you mean 'accuracy'?
    """


class InvalidValueError(OvertuneError, ValueError):
    """An input error that is also a ValueError, which is what callers of scikit-learn estimators expect."""


class UnavailableError(OvertuneError):
    """A service or a disk failed, so the same command may work later."""


def from_os_error(failure: str, error: OSError) -> OvertuneError:
    """Convert an OSError, marking it as temporary unless the path is wrong or read-only."""
    lasting = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG)
    return (OvertuneError if error.errno in lasting else UnavailableError)(f"{failure}: {error.strerror}.")


def unknown_choice(kind: str, value: object, choices: Iterable[str]) -> str:
    """Return a message saying that `value` is not among `choices`, and which of them is nearest."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(value).casefold(), folded, n=1, cutoff=0)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:MAX_CHOICES_LISTED]) + (", ..." if len(names) > MAX_CHOICES_LISTED else "")
    return f"unknown {kind} {value!r}.{hint} Choices: {listed or 'none'}."


def option(key: str, value: object = None) -> str:
    """Spell an option as the user would give it: `date_format: X` in a study, and --date-format X in a command."""
    if not OPTIONS_ARE_FLAGS.get():
        return f"`{key}`" if value is None else f"`{key}: {str(value).lower() if isinstance(value, bool) else value}`"
    flag = f"--{'no-' * (value is False)}{key.replace('_', '-')}"
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"


def without_password(text: str) -> str:
    """Mask the password in an address, so that a message can quote it."""
    return re.sub(r"(?i)(password=)[^&\s]+", r"\1***", re.sub(r"://\S*@", "://***@", text))
