"""Decides whether a target holds classes or a quantity, and keeps its classes as they were written."""

import re
from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.types import Task
from overtune_runner.data.columns import as_enum, normalize_name, typed_column
from overtune_runner.data.limits import MAX_CLASSES, MIN_ROWS, check_classes, check_shape

# A numeric target with up to this many whole values may be classes or a quantity.
AMBIGUOUS_TARGET_VALUES = 20
# A target with more values is ambiguous too if they look like codes and average this many rows each.
ROWS_PER_CODE = 5
CODE_NAME = re.compile(r"(?i:(^|[\W_])(code|class|label|category|type|id)$)|[a-z](Code|Class|Label|Type|Id|ID)$")


def split_target(
    frame: pl.DataFrame, target: str, task: str | None, notes: list[str]
) -> tuple[pl.DataFrame, pl.Series, Task]:
    """Return the features, the target and the task, without the rows that have no target."""
    if target not in frame.columns:
        raise OvertuneError(unknown_choice("target", target, frame.columns))
    check_shape(*frame.shape)
    labels = typed_column(frame[target], notes)
    if unlabelled := labels.null_count():
        frame, labels = frame.filter(labels.is_not_null()), labels.drop_nulls()
        notes.append(f"dropped {unlabelled:,} rows with no target")
    if len(frame) < MIN_ROWS:
        raise OvertuneError(f"it has {len(frame)} rows with a target, and overtune needs at least {MIN_ROWS}.")
    if empty := [column.name for column in frame if not column.count()]:
        notes.append(f"dropped empty columns: {', '.join(empty)}")
    features = pl.DataFrame([column for column in frame if column.name != target and column.count()])
    return features, *_target(labels, task)


def as_written(texts: pl.Series, typed: pl.Series, task: str | None) -> pl.Series:
    """Return the target with number-like classes kept as text, so that 1.1 and 1.10 stay distinct.

    Whole numbers are the exception: 1.0 is the class 1.
    """
    if texts.dtype != pl.String or not typed.dtype.is_float() or task == "regression":
        return typed
    texts = texts.str.strip_chars().set(typed.is_null(), None)
    if texts.str.contains(r"^[+-]?\d+(\.0+)?$").all():
        return typed
    if task or (n_values := typed.drop_nulls().n_unique()) <= 2:
        return texts
    if n_values < (n_texts := texts.drop_nulls().n_unique()) <= AMBIGUOUS_TARGET_VALUES:
        raise OvertuneError(f"the target {texts.name!r} has {n_texts} spellings of {n_values} numbers, {_give_task()}")
    return typed


def case_variants(classes: Iterable[str]) -> list[list[str]]:
    """Return the groups of classes that differ only in letter case or surrounding spaces."""
    by_letters = defaultdict(list)
    for name in classes:
        by_letters[normalize_name(name)].append(name)
    return [names for names in by_letters.values() if len(names) > 1]


def with_case_settled(labels: pl.Series, class_case: str | None, notes: list[str]) -> pl.Series:
    if labels.dtype not in (pl.String, pl.Categorical, pl.Enum) or labels.n_unique() > 2 * MAX_CLASSES:
        return labels
    texts = labels.cast(pl.String)
    counts = texts.drop_nulls().alias("name").value_counts().sort("count", "name", descending=True)
    if not (variants := case_variants(counts["name"])):
        return labels
    listed = "; ".join(" and ".join(map(repr, names)) for names in variants[:5])
    if class_case == "merge":
        notes.append(f"merged the classes {listed}")
        return texts.replace({name: names[0] for names in variants for name in names})
    # People type Yes for yes by mistake, but not hId for hid.
    is_usual = (
        name in (name.lower(), name.upper(), name.title(), name.capitalize()) for one in variants for name in one
    )
    if class_case is None and all(is_usual):
        raise OvertuneError(
            f"the target {labels.name!r} has classes that differ only in letter case: {listed}. "
            f"Add {option('class_case', 'merge')} if they are the same, "
            f"or {option('class_case', 'keep')} if they are not."
        )
    notes.append(f"kept apart the classes {listed}")
    return labels


def _target(column: pl.Series, task: str | None) -> tuple[pl.Series, Task]:
    n_values = column.n_unique()
    if n_values == 1:
        raise OvertuneError(f"the target {column.name!r} is constant, so there is nothing to predict.")
    numeric = column.dtype.is_float()
    whole = numeric and bool((column == column.round()).all() and (column.abs() < 2**63).all())
    if task is None and whole and n_values > 2 and (n_values <= AMBIGUOUS_TARGET_VALUES or _may_be_codes(column)):
        raise OvertuneError(f"the target {column.name!r} has {n_values} whole values, {_give_task()}")
    if task == "regression" or (task is None and numeric and n_values > 2):
        if not numeric:
            raise OvertuneError(f"regression needs numbers, but the target {column.name!r} holds text.")
        return column, "regression"
    check_classes(column.name, n_values)
    return as_enum(column.cast(pl.Int64) if whole else column), "binary" if n_values == 2 else "multiclass"


def _may_be_codes(column: pl.Series) -> bool:
    """Return whether whole values look like class codes.

    A quantity's values thin out towards at least one end, and codes need not.
    """
    counts = column.sort().unique_counts()
    if len(counts) > MAX_CLASSES or len(column) < ROWS_PER_CODE * len(counts):
        return False
    ends = min(counts.head(3).sum(), counts.tail(3).sum()) / 3
    return bool(CODE_NAME.search(column.name)) or ends >= len(column) / len(counts) / 3


def _give_task() -> str:
    return (
        f"which could be classes or a quantity. "
        f"Add {option('task', 'classification')} or {option('task', 'regression')}."
    )
