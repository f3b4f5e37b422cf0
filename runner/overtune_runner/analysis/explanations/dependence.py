"""Partial dependence with the surrogate's uncertainty, by region (Moosbauer et al., 2021)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from overtune_runner.analysis.explanations.surrogates import Surrogates
from overtune_runner.core.types import Array
from overtune_runner.optimizers.vectors import choices_of, from_unit, grid_of, is_numeric
from overtune_runner.storage.analyses import TARGETS

GRID, CURVES = 9, 120
MIN_CURVES = 20
EVERYWHERE = "everywhere"


def dependence_rows(surrogates: Surrogates, name: str, by_region: bool) -> Iterator[dict[str, Any]]:
    space, (raw, vectors) = surrogates.space, surrogates.sample
    position, parameter = space.index_of[name], space[name]
    grid, rows = grid_of(parameter, GRID), np.flatnonzero(~np.isnan(vectors[:, position]))[:CURVES]
    if len(rows) < MIN_CURVES or len(grid) < 2:
        return
    points = np.repeat(raw[rows], len(grid), axis=0)
    points[:, position] = np.tile(grid, len(rows))
    switched, legal = surrogates.switched(points)
    predicted = surrogates.predict(switched)
    # Both arrays have the shape (curves, grid values, targets).
    mean, spread = (
        np.ma.masked_array(values, np.broadcast_to(~legal[:, None], values.shape)).reshape(len(rows), len(grid), -1)
        for values in (predicted.mean(axis=0), predicted.std(axis=0, ddof=1))
    )
    regions = {EVERYWHERE: np.ones(len(rows), dtype=bool)}
    if by_region:
        regions |= _regions(surrogates, name, vectors[rows], spread[:, :, 0].filled(spread[:, :, 0].mean()))
    for region, inside in regions.items():
        means, spreads = mean[inside].mean(axis=0).tolist(), spread[inside].mean(axis=0).tolist()
        for at, own_means, own_spreads in zip(grid, means, spreads, strict=True):
            value = parameter.to_value(at)
            place = {"value": float(value)} if is_numeric(parameter) else {"level": str(value)}
            curve = dict(zip(TARGETS, own_means, strict=True)) | {
                f"{t}_sd": sd for t, sd in zip(TARGETS, own_spreads, strict=True)
            }
            yield {
                "parameter": name,
                "region": region,
                "log_scale": bool(getattr(parameter, "log", False)),
                **place,
                **curve,
            }


def _regions(surrogates: Surrogates, name: str, vectors: Array, spreads: Array) -> dict[str, Array]:
    """Split twice on other parameters, so that curves of similar uncertainty share a region."""
    tests: list[tuple[str, str, Array]] = []
    for position, (other, parameter) in enumerate(surrogates.space.items()):
        x = vectors[:, position]
        if other == name or np.isnan(x).any():
            continue
        if is_numeric(parameter):
            cuts = [(parameter.to_value(at), at) for at in np.unique(from_unit(parameter, np.linspace(0.2, 0.8, 7)))]
            tests += [(f"{other} <= {value:.3g}", f"{other} > {value:.3g}", x <= at) for value, at in cuts]
        else:
            choices = choices_of(parameter)
            tests += [
                (f"{other} = {choice}", f"{other} != {choice}", x == parameter.to_vector(choice)) for choice in choices
            ]
    if not tests:
        return {}
    holds = np.column_stack([test[2] for test in tests])
    tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=MIN_CURVES, random_state=0).fit(holds, spreads)
    paths, regions = tree.decision_path(holds).toarray().astype(bool), {}
    for leaf in np.unique(tree.apply(holds)):
        inside = paths[:, leaf]
        splits = [tree.tree_.feature[node] for node in np.flatnonzero(paths[inside.argmax()]) if node != leaf]
        regions[" and ".join(tests[split][0 if holds[inside, split].all() else 1] for split in splits)] = inside
    return {words: inside for words, inside in regions.items() if words}
