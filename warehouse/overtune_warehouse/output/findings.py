"""The study's questions, each with its answer and the rows that it comes from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from overtune_warehouse.output import sentences
from overtune_warehouse.output.rankings import optimizer_rankings
from overtune_warehouse.output.sentences import TOO_FEW
from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.output.wording import count
from overtune_warehouse.statistics.inference import ALPHA

MOE, TEST_LOSS, REFIT = "adjusted_moe_diff", "test_loss_diff", "refit_diff"
TERMS = (
    "A search picks the trial with the best validation score. Its MOE (meta-overfitting error) is how much worse that "
    "trial then scores on test rows that the search never saw. Where that lessens its noise, an MOE or a change in it "
    "is adjusted for the luck of each split, so it need not equal the gap between the figures beside it. An arm is an "
    "optimizer with its other settings. Each ± is a 95% interval for the datasets named. A difference is called clear "
    "only after a correction for the other arms that it is compared alongside. For a score such as accuracy, the loss "
    "is 1 minus the score, so a change below zero is always a gain. " + sentences.OVERTUNING_TERMS
)
OTHER_FACTORS = {
    "space": "Does the search space matter?",
    "budget": "Does the budget matter?",
    "metric": "Does it matter which metric is tuned for?",
}


@dataclass(frozen=True)
class Finding:
    key: str
    question: str
    answer: list[str]
    details: list[str]
    # These are rows of `summary` and `experiment_summary`, or of `contrasts` and `effects` if there are `measures`.
    by_dataset: pl.DataFrame
    pooled: pl.DataFrame
    measures: list[str] = field(default_factory=list)

    @property
    def is_about_overtuning(self) -> bool:
        """Whether its rows are those of `overtuning_runs` and `overtuning_summary` instead."""
        return "protocol" in self.pooled


def own(fact: str) -> pl.Expr:
    return pl.col("own").struct[fact]


def other(fact: str) -> pl.Expr:
    return pl.col("other").struct[fact]


def same(fact: str) -> pl.Expr:
    return own(fact) == other(fact)


def findings(study: StudyTables) -> Iterator[Finding]:
    questions = (adaptive_part, thresholdout, best_optimizer, validation_size, cross_validation)
    if len(study.summary):
        yield from (optimism(study), trend(study))
        yield from filter(None, (overtuning(study, protocol) for protocol in reversed(protocols(study))))
        # Resamplings train on different numbers of rows, which a refit evens out.
        is_refitted = not study.summary["refit_overtuning"].null_count()
        yield from overtuning_changes(study, "refit" if is_refitted else "search")
        yield from filter(None, (question(study) for question in questions))
        # The questions above have already compared the optimizers.
        yield from filter(
            None,
            [
                remedies(study, ("resampling", "rule")),
                *(other_factor(study, factor) for factor in OTHER_FACTORS),
                classes(study),
            ],
        )


def progress_sentence(study: StudyTables) -> str:
    done, planned, failed = (study.totals[key] for key in ("done", "planned", "failed"))
    text = (
        f"This rests on {done:,} of {count(planned, 'run')} on {count(study.groups['dataset'].n_unique(), 'dataset')}: "
    )
    text += f"{count(study.totals['trials'], 'trial')}, of which {study.totals['failed_trials']:,} failed."
    text += f" In {count(failed, 'run')} every trial failed." if failed else ""
    return text + (" The study is not complete, so these findings may change." if done + failed < planned else "")


def optimism(study: StudyTables) -> Finding:
    cases, details = distinct_cases(study), []
    for words, rows in _by_experiment(study, study.table("experiment_summary")):
        clear = f" It is clearly above zero {sentences.tally(rows, 'optimistic_on')}."
        details.append(
            f"{words}, the MOE is {sentences.by_arm(rows, 'moe')}.{clear * any(r['tested_on'] for r in rows)}"
        )
    answer = _share_of_cases(cases, "optimistic", "The validation score is clearly too optimistic")
    details += sentences.luck_sentences(cases)
    question = "Is the tuned validation score too optimistic?"
    return Finding("optimism", question, answer, details, cases, study.table("experiment_summary"))


def trend(study: StudyTables) -> Finding:
    pooled = study.table("experiment_summary").filter(pl.col("trend_tested_on") > 0)
    details = [
        f"{words}, the MOE clearly rises {sentences.tally(rows, 'adaptive_on')}."
        for words, rows in _by_experiment(study, pooled.with_columns(is_share=False))
    ]
    answer = _share_of_cases(
        cases := distinct_cases(study), "adaptive", "Later trials clearly overfit more than earlier ones"
    )
    question = "Does the search overfit adaptively, more as it goes on?"
    return Finding("trend", question, answer, details, cases.drop_nulls("spearman"), pooled)


def protocols(study: StudyTables) -> list[str]:
    """Return the test protocols under which the study has results, with the refit first."""
    return study.table("overtuning_summary")["protocol"].unique().sort().to_list()


def overtuning(study: StudyTables, protocol: str) -> Finding | None:
    arms = study.arms.select("arm").join(study.table("overtuning_summary"), on="arm", maintain_order="left")
    if not len(arms := arms.filter(protocol=protocol)):
        return None
    runs = study.table("overtuning_runs").filter(protocol=protocol)
    key, after = (
        ("refit overtuning", ", once its incumbents are refitted") if protocol == "refit" else ("overtuning", "")
    )
    question = f"How often does a search overtune{after}?"
    answer = sentences.overtuning_sentences(arms, runs)
    if "multi-fidelity" in study.arms["family"]:
        answer.append(
            "With fidelities, only the trials at the highest one count, so those arms have fewer chances to overtune."
        )
    return Finding(key, question, answer, [], runs, arms)


def overtuning_changes(study: StudyTables, protocol: str) -> Iterator[Finding]:
    """Compare whole runs in each factor. Less overtuning is a gain only if the test loss is no worse."""
    measures = ["refit_overtuning_diff", REFIT] if protocol == "refit" else ["overtuning_diff", TEST_LOSS]
    for factor in ("optimizer", "resampling", "space"):
        rows = against_control(study).filter(cut=False) if factor == "optimizer" else against_yardstick(study, factor)
        question = f"Does the {factor} change the overtuning?"
        if found := compare(study, f"overtuning by {factor}", question, rows.drop_nulls(measures), measures):
            yield found


def adaptive_part(study: StudyTables) -> Finding | None:
    rows = against_control(study).filter(
        other("optimizer_name") == "random", own("optimizer_name") != "random", cut=False
    )
    return compare(study, "adaptive", "How much does the optimizer add to random search's overfitting?", rows, [MOE])


def thresholdout(study: StudyTables) -> Finding | None:
    adds_it = own("has_thresholdout") & ~other("has_thresholdout") & same("without_thresholdout")
    return compare(study, "thresholdout", "Does thresholdout help?", _whole_runs(study, "optimizer").filter(adds_it))


def best_optimizer(study: StudyTables) -> Finding | None:
    question = "Which optimizer finds the best model?"
    if found := compare(study, "optimizer", question, at_equal_cost(against_control(study)), [TEST_LOSS]):
        found.details.extend(ranking.sentence for ranking in optimizer_rankings(study))
    return found


def validation_size(study: StudyTables) -> Finding | None:
    rows = _whole_runs(study, "resampling").filter(same("without_val_size"), own("n_val") > other("n_val"))
    rows = rows.filter(other("n_val") == other("n_val").min().over(own("without_val_size")))
    return compare(study, "validation size", "Does a larger validation set help?", rows)


def cross_validation(study: StudyTables) -> Finding | None:
    kinds = (own("resampling_name") == "cv") & (other("resampling_name") == "holdout")
    rows = _whole_runs(study, "resampling").filter(kinds, same("without_folds"))
    return compare(study, "cv", "Does cross-validation help, in a whole run?", rows)


def remedies(study: StudyTables, factors: Sequence[str]) -> Finding | None:
    """Compare with the study's baseline each arm that departs from it in one of those factors, or in `several`."""
    rows = study.effects.filter("to_baseline", "equal_cost", pl.col("factor").is_in(factors))
    # Resamplings train on different numbers of rows, which a refit on all pooled rows evens out.
    loss = TEST_LOSS if rows[REFIT].null_count() else REFIT
    return compare(study, "remedies", "What helps at equal cost?", rows, [MOE, loss])


def other_factor(study: StudyTables, factor: str) -> Finding | None:
    rows = _whole_runs(study, factor) if factor == "metric" else against_yardstick(study, factor)
    return compare(study, factor, OTHER_FACTORS[factor], rows)


def classes(study: StudyTables) -> Finding | None:
    rows = (
        study.table("dataset_correlations").filter(factor="classes", measure="selected_moe").drop_nulls("correlation")
    )
    # One test is made: of the first arm that is not the control, where it has the most datasets.
    keys = ["experiment", "resampling", "optimizer"]
    rows = rows.join(study.summary.unique(keys, keep="first"), on=keys)
    for row in rows.sort(pl.col("optimizer_name") == "random", -pl.col("datasets"), "position").head(1).to_dicts():
        sentence = (
            f"Over {row['datasets']} datasets, the number of classes and the selected MOE with "
            f"{row['arm']} have a rank "
            f"correlation of {row['correlation']:.2f} (p = {row['correlation_p']:.2g})"
            f"{'.' if row['correlation_p'] < ALPHA else ', which could be chance.'}"
        )
        groups = study.summary.filter(experiment=row["experiment"], arm=row["arm"])
        return Finding("classes", "Does the number of classes matter?", [sentence], [], groups, rows.clear())
    return None


def compare(
    study: StudyTables,
    key: str,
    question: str,
    effects: pl.DataFrame,
    measures: list[str] | None = None,
    contrasts: pl.DataFrame | None = None,
) -> Finding | None:
    if effects.is_empty():
        return None
    pairs, measures = effects.select("arm", "baseline", "cut").unique(maintain_order=True), measures or [MOE, TEST_LOSS]
    rows = pairs.join(
        study.contrasts if contrasts is None else contrasts, on=pairs.columns, maintain_order="left_right"
    )
    details = list(sentences.changes(effects, measures, study.reference))
    return Finding(key, question, sentences.verdicts(effects, measures), details, rows, effects, measures)


def against_control(study: StudyTables) -> pl.DataFrame:
    """Return the optimizers' effects against random search or, without that, against the first optimizer."""
    rows = study.effects.filter(own("rule") == "incumbent", factor="optimizer")
    own_rank, rank = (
        side("position") - (side("optimizer_name") == "random") * len(study.arms) for side in (own, other)
    )
    return rows.filter(rank == rank.min().over("arm"), rank < own_rank)


def against_yardstick(study: StudyTables, factor: str) -> pl.DataFrame:
    """Return the effects of whole runs against the study's baseline in that factor, or else against its first level."""
    rows = _whole_runs(study, factor)
    named = rows.filter("to_baseline").select(other(factor)).to_series().to_list()
    own_rank, rank = (side("position") - side(factor).is_in(named) * len(study.arms) for side in (own, other))
    return rows.filter(rank == rank.min().over("arm"), rank < own_rank)


def at_equal_cost(effects: pl.DataFrame) -> pl.DataFrame:
    """Keep each pair's rows at equal cost where it has any, and otherwise those of its whole runs."""
    return effects.filter(pl.col("equal_cost") == pl.col("equal_cost").any().over("arm", "baseline"))


def distinct_cases(study: StudyTables) -> pl.DataFrame:
    """Return one group for each dataset and arm. Where experiments share one, the fullest speaks for them."""
    fullest = study.summary.sort(-pl.col("repetitions"), "position")
    return fullest.unique(["dataset", "arm"], keep="first").sort("position")


def _whole_runs(study: StudyTables, factor: str) -> pl.DataFrame:
    return study.effects.filter(own("rule") == "incumbent", factor=factor, cut=False)


def _by_experiment(study: StudyTables, pooled: pl.DataFrame) -> Iterator[tuple[str, list[sentences.Row]]]:
    for (experiment, _), block in pooled.group_by("experiment", "metric", maintain_order=True):
        rows = block.to_dicts()
        words = sentences.opening(rows, "repetitions", "run", study.reference)
        yield f"Experiment {experiment}: {words}" if study.summary["experiment"].n_unique() > 1 else words, rows


def _share_of_cases(cases: pl.DataFrame, verdict: str, claim: str) -> list[str]:
    if not (tested := cases[verdict].count()):
        return [TOO_FEW]
    share = f"{claim} in {cases[verdict].sum()} of {count(tested, 'case')}, where a case is one arm on one dataset."
    by_chance = "Each arm is judged alone, so up to one arm in twenty has such a case by chance."
    return [share, by_chance] if cases[verdict].any() and cases["arm"].n_unique() > 1 else [share]
