"""Final ranks over datasets, as a critical-difference diagram shows them (Demšar, 2006)."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.output.wording import count, listed
from overtune_warehouse.statistics.inference import ALPHA

FINAL_RANKS = "(FROM ranks QUALIFY iteration = max(iteration) OVER (PARTITION BY study, experiment, resampling))"
# Of more arms than this, a sentence names only the best and the worst.
MAX_NAMED = 5


@dataclass(frozen=True)
class Ranking:
    # This says which of a study's rankings it is, and is empty if the study has only one experiment and resampling.
    title: str
    # Each label with its mean rank, the best first.
    ranks: list[tuple[str, float]]
    datasets: int
    friedman_p: float
    critical_difference: float
    is_refitted: bool = False

    @classmethod
    def of(cls, title: str, ranks: pl.DataFrame, test: dict[str, float], is_refitted: bool = False) -> Ranking:
        ordered = sorted(ranks.rows(), key=lambda row: (row[1], row[0]))
        return cls(title, ordered, int(test["datasets"]), test["friedman_p"], test["critical_difference"], is_refitted)

    @property
    def cliques(self) -> list[tuple[float, float]]:
        """The lowest and the highest rank of each largest group in which no two clearly differ."""
        ranks = [rank for _, rank in self.ranks]
        # Nemenyi's test applies only once Friedman's has found a difference.
        reach = self.critical_difference if self.friedman_p < ALPHA else float("inf")
        ends = [max(last for last, other in enumerate(ranks) if other - rank <= reach) for rank in ranks]
        return [
            (ranks[first], ranks[last]) for first, last in enumerate(ends) if first < last and last not in ends[:first]
        ]

    @property
    def sentence(self) -> str:
        order = [f"{rank:.2f} for {label}" for label, rank in self.ranks]
        return (
            f"Over {count(self.datasets, 'dataset')}{f' ({self.title})' * bool(self.title)}, the mean rank of the "
            f"final test score{' after a refit' * self.is_refitted} is "
            f"{listed(order) if len(order) <= MAX_NAMED else f'between {order[0]} and {order[-1]}'}. "
            f"{'The ranks clearly differ' if self.friedman_p < ALPHA else 'This could be chance'} "
            f"(Friedman's p = {self.friedman_p:.3g})."
        )


def optimizer_rankings(study: StudyTables, **only: str) -> Iterator[Ranking]:
    """Rank the optimizers of each experiment and resampling that has several datasets."""
    final = study.table(FINAL_RANKS).filter(scope="all")
    for test in study.table("friedman").filter(scope="all", **only).drop_nulls("friedman_p").to_dicts():
        own = final.filter(experiment=test["experiment"], resampling=test["resampling"])
        title = f"{test['experiment']}, {test['resampling']}" * _has_several_contests(study)
        yield Ranking.of(title, own.select("optimizer", "mean_rank"), test)


def arm_rankings(study: StudyTables) -> Iterator[Ranking]:
    """Rank all arms together, if they differ in more than their optimizers and have datasets in common."""
    if _has_several_contests(study) and len(rows := study.table("arm_ranks").drop_nulls("friedman_p")):
        test = rows.row(0, named=True)
        yield Ranking.of("all arms", rows.select("arm", "mean_rank"), test, test["protocol"] == "refit")


def _has_several_contests(study: StudyTables) -> bool:
    return study.groups.select("experiment", "resampling").n_unique() > 1
