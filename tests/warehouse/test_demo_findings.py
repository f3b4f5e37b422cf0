"""Every number in the demo's findings, computed again from the trials in plain NumPy and SciPy."""

import json
import math
import re
import shutil
from collections import defaultdict
from functools import cache
from itertools import permutations, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output import findings
from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.reading import Warehouse
from support import ROOT

pytestmark = pytest.mark.xdist_group("demo findings")
STUDIES = ["reproduce", "what-helps", "which-optimizer"]
NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?")
# Of the build, these runs take only their labels and what their traces' headers say.
RUNS = """
    SELECT run_id, group_id, r.experiment, r.dataset, r.metric, r.optimizer, r.resampling, repetition, r.n_train,
    r.n_val,
           r.n_test, n_rows, n_classes, constant_loss, settings
    FROM runs r JOIN groups USING (group_id) WHERE r.study = $study ORDER BY position, repetition
"""


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    store = Store(shutil.copytree(ROOT / "app/overtune_app/demo", tmp_path_factory.mktemp("cache") / "demo"))
    build_warehouse(store)
    return Warehouse(store)


class Run(SimpleNamespace):
    def winner(self, fits=np.inf):
        """The place of the incumbent once that many fits are spent."""
        scored = [at for at in np.flatnonzero(~np.isnan(self.val)) if self.cost[at] <= fits + 1e-3]
        return min(scored, key=lambda at: (-self.tier[at], self.val[at], at))

    def choice(self, rule, fits=np.inf):
        """The validation loss, the test loss and the test loss after a refit."""
        if rule != "incumbent":
            return self.rules[rule]["val_loss"], self.rules[rule]["test_loss"], self.rules[rule]["refit_test_loss"]
        return self.val[at := self.winner(fits)], self.test[at], self.refits.get(at + 1, np.nan)

    def incumbents(self):
        """The test losses of the incumbents of the highest tier, in their order."""
        places = np.flatnonzero(~np.isnan(self.val) & (self.tier == self.tier[self.winner()]))
        val = self.val[places]
        return self.test[places[val < np.minimum.accumulate(np.append(np.inf, val[:-1]))]]

    def overtuning(self):
        return self.incumbents()[-1] - np.nanmin(self.incumbents())

    def fits(self, rule):
        return round(self.cost[-1]) if rule == "incumbent" else self.rules[rule]["fits"]

    def luck(self):
        # An export of an earlier release has no losses by fold, which leaves plain holdout and the selection set.
        options = self.split.keys() - {"val_size", "reserve"}
        is_plain = self.split["name"] == "holdout" and (options == {"name"} or self.split.get("selection") == "set")
        if not is_plain or self.tier.min() < 1:
            return np.nan
        power, unguided = 1 + (self.metric == "rmse"), np.isin(self.origin, ["initial", "random", "warm start"])
        val, test = (part[unguided & ~np.isnan(self.val + self.test)] ** power for part in (self.val, self.test))
        both = (self.n_val * val + self.n_test * test) / (self.n_val + self.n_test)
        best = np.argsort([float(f"{one:.9g}") for one in both], kind="stable")[: math.ceil(0.15 * len(both))]
        return np.mean((test - val)[best] / (2 * np.sqrt(both[best]) if power == 2 else 1))

    def trend(self):
        if self.was_raced:
            return np.nan
        gaps = [float(f"{gap:.10g}") for gap in (self.test - self.val)[self.origin != "rescore"]]
        return stats.spearmanr(np.arange(len(gaps)), gaps, nan_policy="omit").statistic

    def pooled_rows(self):
        is_plain_cv = self.split["name"] == "cv" and "racing" not in self.split
        return self.n_val if is_plain_cv else self.n_train + self.n_val


class Recomputed:
    def __init__(self, warehouse, name):
        self.tables = StudyTables(warehouse, name)
        query = "FROM {} SEMI JOIN (FROM runs WHERE study = $study) USING (run_id)"
        columns = "(SELECT run_id, iteration, val_loss, test_loss, origin, fits, fidelity, status FROM trials)"
        self.trials = warehouse.query(query.format(columns), study=name).sort("run_id", "iteration")
        by_run, chosen = self.trials.partition_by("run_id", as_dict=True), defaultdict(list)
        for row in warehouse.query(query.format("internal.analysed"), study=name).drop_nulls("rule").to_dicts():
            chosen[row["run_id"]].append(row)
        self.groups = defaultdict(list)
        for row in warehouse.query(RUNS, study=name).to_dicts():
            own, picks = by_run[row["run_id"],], chosen[row["run_id"]]
            run = Run(**row, split=json.loads(row["settings"])["resampling"], origin=own["origin"].to_numpy())
            run.val, run.test = own["val_loss"].to_numpy(), own["test_loss"].to_numpy()
            run.tier = own["fidelity"].to_numpy() + (run.origin == "rescore")
            run.cost = np.cumsum(own["fits"].to_numpy() * own["fidelity"].to_numpy())
            run.was_raced = "stopped" in own["status"]
            run.rules = {pick["rule"]: pick for pick in picks}
            run.refits = {p["iteration"]: p["refit_test_loss"] or np.nan for p in picks if p["rule"] == "incumbent"}
            self.groups[row["group_id"]].append(run)
        self.members = self.tables.table("internal.group_arms").select("arm", "group_id", "rule").rows()
        labels = {
            *self.tables.arms["arm"],
            *(text for key in ("dataset", "experiment", "resampling", "optimizer") for text in self.tables.groups[key]),
        }
        self.labels = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))
        self.contrast = cache(self.contrast)

    def runs_of(self, arm):
        found = [(run, rule) for label, group, rule in self.members if label == arm for run in self.groups[group]]
        return {
            (run.dataset, run.repetition): (run, rule)
            for run, rule in found
            if rule == "incumbent" or rule in run.rules
        }

    def contrast(self, arm, baseline, cut):
        """For each dataset: the measures' means and standard errors, the pairs, the unit and the baseline's loss."""
        own, other, by_dataset, result = self.runs_of(arm), self.runs_of(baseline), defaultdict(list), {}
        for key in own.keys() & other.keys():
            (a, rule), (b, their_rule) = own[key], other[key]
            fits = min(a.fits(rule), b.fits(their_rule)) if cut else np.inf
            sides = [run.choice(its, fits if run.fits(its) > fits else np.inf) for run, its in (own[key], other[key])]
            luck = a.luck() - b.luck() if a.split != b.split else 0
            by_dataset[key[0]].append((*np.subtract(*np.array(sides, float)), luck, b.constant_loss, sides[1][1], a, b))
        for dataset, rows in by_dataset.items():
            val, test, refit, luck, constant, level = np.array([row[:-2] for row in rows]).T
            (a, b), n, moe = rows[0][-2:], len(rows), test - val
            adjusted = moe if np.isnan(luck).any() else moe - luck
            n_test, n_val, pooled = (
                max(a.n_test, b.n_test),
                min(a.n_val, b.n_val),
                min(a.pooled_rows(), b.pooled_rows()),
            )

            def between_models(values, a=a, moe=moe, n=n, n_test=n_test, n_val=n_val, pooled=pooled):
                s2 = values.var(ddof=1)
                large = (moe.var(ddof=1) / (1 / n_val + 1 / n_test) + s2 * pooled) / a.n_rows
                return values.mean(), np.sqrt(
                    s2 / n + (s2 * n_test / (a.n_rows - n_test) if 2 * n_test <= a.n_rows else large)
                )

            ranked = max(
                row[-2].pooled_rows()
                if a.split.get("reshuffle") or a.split.get("selection") == "two-phase"
                else row[-2].n_val
                for row in rows
            )
            within_runs = np.sqrt(1 / n + 0.06 * ranked / a.n_rows)
            overtuning = np.array([row[-2].overtuning() - row[-1].overtuning() for row in rows])
            measures = {
                findings.MOE: (adjusted.mean(), adjusted.std(ddof=1) * within_runs),
                "overtuning_diff": (overtuning.mean(), overtuning.std(ddof=1) * within_runs),
                findings.TEST_LOSS: between_models(test),
                findings.REFIT: between_models(refit),
            }
            result[dataset] = measures | {"n": n, "unit": constant.mean(), "level": level.mean(), "metric": a.metric}
        return result

    def case(self, group_id):
        runs = self.groups[group_id]
        val, test, _ = np.array([run.choice("incumbent") for run in runs]).T
        luck, constant = np.array([run.luck() for run in runs]), np.array([run.constant_loss for run in runs])
        moe = test - val - (0 if np.isnan(luck).any() else luck)
        trend = stats.ttest_1samp([run.trend() for run in runs], 0, alternative="greater").pvalue
        return {
            "moe": (moe.mean(), stats.sem(moe)), "n": len(runs), "unit": constant.mean(), "metric": runs[0].metric,
            "optimistic": stats.ttest_1samp(moe, 0).pvalue, "adaptive": trend,
            "scores": [constant.mean(), val.mean(), test.mean()], "plain": (test - val).mean(), "run": runs[0],
        }  # fmt: skip

    def check(self, sentence, expected):
        """The sentence's numbers, in order, are these, to the digits shown."""
        shown = NUMBER.findall(self.labels.sub("_", sentence))
        assert len(shown) == len(expected), (sentence, expected)
        for text, value in zip(shown, expected, strict=True):
            assert float(text.replace(",", "")) == pytest.approx(
                value, abs=0.5001 * 10 ** -len(text.partition(".")[2])
            ), sentence


def holm(p_values):
    order = np.argsort(p_values)
    return np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))[order.argsort()]


def pooled(cases, measure, general=False):
    """The mean over the datasets and its margin, in percent of the constant predictor's loss where units would mix."""
    is_share = len(cases) > 1 and any(case["metric"] != "accuracy" for case in cases)
    means, errors = np.array([np.array(case[measure]) * (100 / case["unit"] if is_share else 1) for case in cases]).T
    if general:
        return [means.mean(), stats.sem(means) * stats.t.isf(0.025, len(means) - 1)]
    return [means.mean(), math.hypot(*errors) / len(cases) * stats.t.isf(0.025, min(case["n"] for case in cases) - 1)]


def basis(cases_by_arm):
    totals = sorted({sum(case["n"] for case in cases) for cases in cases_by_arm})
    return [len(cases_by_arm[0])] * (len(cases_by_arm[0]) > 1) + list(dict.fromkeys([totals[0], totals[-1]]))


def named(figures):
    return [number for figure in (figures if len(figures) <= 5 else [min(figures), max(figures)]) for number in figure]


def check_arms_alone(again, finding):
    verdict, blocks = (
        {"optimism": "optimistic", "trend": "adaptive"}[finding.key],
        defaultdict(lambda: defaultdict(list)),
    )
    cases, families, fullest = {group: again.case(group) for group in again.groups}, defaultdict(list), {}
    arms = {group: arm for arm, group, rule in again.members if rule == "incumbent"}
    for group, case in ((group, case) for group, case in cases.items() if not np.isnan(case[verdict])):
        families[case["run"].experiment, arms[group]].append(case)
        blocks[case["run"].experiment, case["metric"]][arms[group]].append(case)
        key = case["run"].dataset, arms[group]
        fullest[key] = max(fullest.get(key, case), case, key=lambda one: one["n"])
    for family in families.values():
        for case, p in zip(family, holm([case[verdict] for case in family]), strict=True):
            case["clear"] = p < 0.05 and (verdict == "adaptive" or case["moe"][0] > 0)
    again.check(finding.answer[0], [sum(case["clear"] for case in fullest.values()), len(fullest)])
    for sentence, by_arm in zip(finding.details, blocks.values(), strict=False):
        own = list(by_arm.values())
        hits = [sum(case["clear"] for case in cases) for cases in own]
        expected = basis(own) + (named([pooled(cases, "moe") for cases in own]) if verdict == "optimistic" else [])
        for count in sorted(set(hits), reverse=True) if len(own[0]) > 1 else [1]:
            expected += [count, len(own[0])] * (len(own[0]) > 1) + [hits.count(count)] * (hits.count(count) > 5)
        again.check(sentence, expected)
    for sentence in finding.details[len(blocks) :]:
        (case,) = (
            one
            for (dataset, arm), one in fullest.items()
            if f"On {dataset}," in sentence and f"of {arm} score" in sentence
        )
        again.check(sentence, [1 - loss if case["metric"] == "accuracy" else loss for loss in case["scores"]])


def check_contrasts(again, finding):
    blocks, overall, sentences = defaultdict(list), [], iter(finding.details)
    for row in finding.pooled.select("arm", "baseline", "cut", "metric", "overall").to_dicts():
        found = again.contrast(row["arm"], row["baseline"], row["cut"])
        own = {dataset: case for dataset, case in found.items() if row["metric"] in (None, case["metric"])}
        blocks[row["baseline"], row["metric"], *sorted(own)].append(list(own.values()))
        overall += [own] * row["overall"]
    datasets = len({dataset for own in overall for dataset in own})
    again.check(" ".join(finding.answer), [datasets] * (datasets > 1 and "on these" in finding.answer[0]))
    for own in blocks.values():
        level = [own[0][0]["level"]] * (len(own[0]) == 1 and own[0][0]["metric"] != "accuracy")
        figures = [n for measure in finding.measures for n in named([pooled(cases, measure) for cases in own])]
        again.check(next(sentences), basis(own) + level + figures)
    general = [list(own.values()) for own in overall if len(own) >= 3]
    for measure in finding.measures if 0 < len(general) <= 5 else ():
        again.check(next(sentences), [number for cases in general for number in pooled(cases, measure, general=True)])
    if 0 < len(several := [list(own.values()) for own in overall if len(own) > 1]) <= 5:
        expected = []
        for cases in several:
            means, errors = np.array([case[finding.measures[-1]] for case in cases]).T
            clear = holm(2 * stats.t.sf(abs(means / errors), [case["n"] - 1 for case in cases])) < 0.05
            expected += [sum(clear & (means < 0)), sum(clear & (means > 0)), len(cases)]
        again.check(next(sentences), expected)
    for sentence in sentences:
        check_ranks(again, sentence)


def check_ranks(again, sentence):
    means = defaultdict(lambda: defaultdict(list))
    for runs in again.groups.values():
        where = f"({runs[0].experiment}, {runs[0].resampling})"
        means[where][runs[0].dataset].append(np.float32(np.mean([run.choice("incumbent")[1] for run in runs])))
    (losses,) = (own for where, own in means.items() if where in sentence or len(means) == 1)
    ranks = stats.rankdata(list(losses.values()), axis=1)
    order, spread = sorted(ranks.mean(axis=0)), (ranks.sum(axis=0) ** 2).sum() - 1e-9
    said, _, p = sentence.removesuffix(").").partition("p = ")
    again.check(said, [len(ranks), *(order if len(order) <= 5 else (order[0], order[-1]))])
    if is_small := ranks.shape[1] <= 3:
        dealt = np.array(list(product(*map(permutations, ranks))))
    else:
        dealt = np.random.default_rng(1).permuted(np.tile(ranks, (20_000, 1, 1)), axis=2)
    assert float(p) == pytest.approx(
        np.mean((dealt.sum(axis=1) ** 2).sum(axis=1) >= spread), abs=0.001 if is_small else 0.02
    )


def check_overtuning(again, finding):
    by_arm = [[run for run, _ in again.runs_of(arm).values()] for arm in finding.pooled["arm"]]
    shares = []
    for runs in by_arm:
        test = stats.binomtest(sum(run.overtuning() > 0 for run in runs), len(runs))
        shares.append([100 * one for one in (test.statistic, *test.proportion_ci())])
    ordered, runs = sorted(shares, key=lambda share: share[0]), [run for own in by_arm for run in own]
    shown = np.ravel(shares if len(shares) <= 5 else [ordered[0], ordered[-1]])
    again.check(finding.answer[0], [sum(run.overtuning() > 0 for run in runs), len(runs), 95, *shown])
    gains = [(run, run.incumbents()[0] - np.nanmin(run.incumbents())) for run in runs]
    least = {run.run_id: 0.001 * (1 if run.metric == "accuracy" else run.constant_loss) - 1e-12 for run in runs}
    relative = np.array([run.overtuning() / gain for run, gain in gains if gain >= least[run.run_id]])
    kept = [len(relative), len(runs) - len(relative)]
    again.check(finding.answer[1], [*kept, 100 * np.mean(relative == 0), 100 * np.mean(relative > 1)])


def check_classes(again, finding):
    cases = [case for case in map(again.case, finding.by_dataset["group_id"]) if case["run"].n_classes]
    classes, moes = [case["run"].n_classes for case in cases], [case["plain"] for case in cases]
    found = stats.spearmanr(classes, moes).statistic
    by_chance = [abs(stats.spearmanr(classes, order).statistic) >= abs(found) - 1e-9 for order in permutations(moes)]
    again.check(finding.answer[0], [len(cases), found, np.mean(by_chance)])


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.slow
def test_every_number_in_the_findings_follows_from_the_trials(warehouse, study):
    again, found = Recomputed(warehouse, study), list(findings.findings(StudyTables(warehouse, study)))
    assert len(found) >= 4
    for finding in found:
        own = {"classes": check_classes, "overtuning": check_overtuning}
        own.get(finding.key, check_contrasts if finding.measures else check_arms_alone)(again, finding)
    runs, failed = again.trials["run_id"].n_unique(), again.trials["status"].is_in(["error", "timeout", "memory"]).sum()
    datasets = len({runs[0].dataset for runs in again.groups.values()})
    again.check(findings.progress_sentence(again.tables), [runs, runs, datasets, len(again.trials), failed])


def test_the_adjusted_moe_has_at_most_two_fifths_of_the_variance(warehouse):
    adjusted, plain, groups = warehouse.query(
        """SELECT sum(adjusted), sum(plain), count(*) FROM (
               SELECT var_samp(selected_moe - split_luck) / avg(constant_loss) ** 2 AS adjusted,
                      var_samp(selected_moe) / avg(constant_loss) ** 2 AS plain
               FROM runs WHERE resampling LIKE 'holdout%' AND split_luck IS NOT NULL GROUP BY group_id)"""
    ).row(0)
    assert groups > 100 and adjusted / plain <= 0.4


def test_thresholdout_has_one_baseline_and_wins_nowhere(warehouse):
    finding = findings.thresholdout(StudyTables(warehouse, "what-helps"))
    assert "lower on 0 and higher on 0 of 4 datasets with bo-tho" in finding.details[-1]
    row = finding.pooled.filter(arm="bo-tho", metric="accuracy").row(0, named=True)
    # Without the allowance for the tables' own luck, which adds 4%, the margin is 0.0098.
    assert (row["datasets"], row["pairs"], round(row["moe_diff"], 4)) == (3, 21, 0)
    assert row["moe_diff_margin"] / np.sqrt(1 + 7 * 0.06 * 0.2) == pytest.approx(0.0098, abs=5e-5)


def test_no_remedy_clearly_lowers_the_test_loss_once_all_are_corrected_together(warehouse):
    finding = findings.remedies(StudyTables(warehouse, "what-helps"), ("optimizer", "resampling", "rule"))
    assert finding.pooled.filter("overall", arm="bo + ensemble")["refit_diff_fixed_p"].item() > 0.17
    assert finding.answer[0].endswith("there is no clear difference in the MOE or the test loss after a refit.")


def test_the_validation_size_answer_has_an_interval(warehouse):
    finding = findings.validation_size(StudyTables(warehouse, "reproduce"))
    row = finding.pooled.filter(arm="bo + holdout-val5000-reserve11000").row(0, named=True)
    # The repetitions alone give a margin of 0.0201.
    assert round(row["test_loss_diff"], 4) == -0.0195 and 0.0201 < row["test_loss_diff_margin"] < 0.0225
    assert "-0.0195 ± 0.02" in " ".join(finding.details)


def test_a_candidate_for_the_best_defaults_counts_once_per_dataset(warehouse):
    losses = defaultdict(lambda: defaultdict(dict))
    for row in warehouse.query("FROM internal.candidates").to_dicts():
        losses[row["task"], row["learner"]][row["config"]].setdefault(row["dataset"], []).append(row["relative_loss"])
    best = warehouse.query("FROM best_defaults").to_dicts()
    assert len(best) == len(losses) == 32
    for row in best:
        own = losses[row["task"], row["learner"]]
        means = {config: (-len(by), np.mean([np.mean(one) for one in by.values()])) for config, by in own.items()}
        assert (-row["datasets"], row["relative_loss"]) == pytest.approx(min(means.values()))


def test_the_estimator_ranking_equals_a_plain_computation_and_names_the_outer_folds(warehouse):
    rows = warehouse.query(
        """SELECT DISTINCT run_id, dataset, r.test_loss - estimate AS bias, constant_loss
           FROM internal.analysed a JOIN runs r USING (run_id)
           WHERE (study, optimizer, resampling, estimator, experiment) = ('what-helps', 'bo', 'holdout', 'nested',
           'feedback')"""
    )
    expected = np.mean([own["bias"].mean() / own["constant_loss"].mean() for own in rows.partition_by("dataset")])
    found = warehouse.query(
        "SELECT outer_folds, datasets, relative_bias FROM estimator_ranking WHERE estimator = 'nested'"
    )
    assert found.rows() == [(3, 4, pytest.approx(expected))]
