"""Arms, contrasts and effects: on designs drawn at random, and on the cases that once went wrong."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.synthetic import drifting_losses, fill_store
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import plan_runs
from overtune_runner.study.reading import read_study
from overtune_runner.study.spec import Study
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output import findings
from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.reading import Warehouse
from support import write_study

pytestmark = pytest.mark.xdist_group("contrasts")
DESIGNS = 14
OPTIMIZERS = [{"name": "random"}, {"name": "bo"}, {"name": "bo-tho"}, {"name": "dehb"}, {"name": "dehb", "rate": 2}]
RESAMPLINGS = [
    {"name": "holdout"},
    {"name": "holdout", "stratify": True},
    {"name": "holdout", "val_size": 50},
    {"name": "cv", "folds": 2},
    {"name": "cv", "folds": 3, "stratify": True},
]
OPTIONS = [{}, {}, {"learners": ["Ridge"]}, {"fits": 5}, {"stop": {"patience": 3}}, {"metric": "f1"}, {"seed": 1}]


def random_design(seed):
    """The labels are drawn apart from the settings, so they mislead, and experiments reuse them for other things."""
    random = np.random.default_rng(seed)

    def some(entries, labels):
        chosen = random.permutation(len(entries))[: random.integers(1, 4)]
        return [
            entries[at] | {"label": str(label)} for at, label in zip(chosen, random.permutation(labels), strict=False)
        ]

    experiments = [
        {
            "name": f"e{number}",
            "datasets": [int(one) for one in random.permutation([31, 54, 37])[: random.integers(1, 4)]],
            "optimizers": some(OPTIMIZERS, ["random", "bo", "RS", "bo + cv2"]),
            "resampling": some(RESAMPLINGS, ["holdout", "cv2", "x"]),
            "repetitions": int(random.integers(1, 4)),
            "iterations": 5,
            **OPTIONS[random.integers(len(OPTIONS))],
        }
        for number in range(random.integers(1, 4))
    ]
    return Study(name=f"design {seed}", experiments=experiments)


def unfinished(run):
    if int(run.id, 16) % 6 == 0:
        return None
    val, test = drifting_losses(run)
    return (val * np.nan if int(run.id, 16) % 13 == 0 else np.nan_to_num(val, nan=0.3)), test


def experiment(name="main", **settings):
    return {"name": name, "datasets": [31], "optimizers": "bo", "repetitions": 4, "iterations": 12, **settings}


OPTIONS_THAT_HID_IT = {"learners": ["Ridge"], "fits": 12, "stop": {"patience": 9}}
STUDIES = {
    "options": [
        experiment(
            **OPTIONS_THAT_HID_IT,
            resampling=[{"name": "holdout", "stratify": True, "val_size": size} for size in (None, 100)]
            + [{"name": "cv", "folds": folds, "stratify": True} for folds in (2, 3)],
        )
    ],
    "labels": [
        experiment(datasets=[31, 54, 531], optimizers=[{"name": "random", "label": "RS"}, "bo", "tpe", "hyperband"])
    ],
    "several": [
        experiment("a", optimizers=["random", "bo"]),
        experiment("b", datasets=[531], optimizers=["bo", "bo-tho"]),
        experiment("c", metric="f1", optimizers=["random", "bo"]),
    ],
    "one repetition": [experiment(datasets=[31, 54], optimizers=["random", "bo", "bo-tho"], repetitions=1)],
    "spaces": [
        experiment(datasets=[31, 54], space=["Ridge", "MLP", "default"], resampling=["holdout", "cv"], iterations=30)
    ],
}


def winning(run):
    """`bo` wins on each of four datasets."""
    loss = np.full(3, 0.3 - 0.05 * (run.group.optimizer.name == "bo") + run.repetition / 100)
    return loss, loss


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    for seed in range(DESIGNS):
        fill_store(store, random_design(seed), unfinished)
    for name, experiments in STUDIES.items():
        baseline = {"resampling": "cv10", "space": "MLP"} if name == "spaces" else None
        fill_store(store, Study(name=name, experiments=experiments, baseline=baseline))
    four = experiment(datasets=[31, 54, 37, 11], optimizers=["random", "bo"], iterations=3)
    fill_store(store, Study(name="four wins", experiments=[four]), winning)
    build_warehouse(store)
    return Warehouse(store)


def words(warehouse, study):
    return {one.key: " ".join(one.answer + one.details) for one in findings.findings(StudyTables(warehouse, study))}


def winners(study, **wanted):
    """Each repetition's validation and test loss, for the runs whose group has those titles."""
    losses = []
    for run in plan_runs(Study(name=study, experiments=STUDIES[study])):
        group, cut = run.group, wanted.get("trials")
        facts = {"dataset": group.dataset.openml, "optimizer": group.optimizer.title, "trials": cut}
        facts |= {"resampling": group.resampling.title, "experiment": group.experiment.name}
        if wanted.items() <= facts.items():
            val, test = (part[:cut] for part in drifting_losses(run))
            losses.append((np.nanmin(val), test[np.nanargmin(val)]))
    return np.array(losses).T


@pytest.mark.parametrize("seed", range(DESIGNS))
def test_no_contrast_is_missing_or_doubled(warehouse, seed):
    study, seeds, run_ids = random_design(seed), {}, {}
    for run in plan_runs(study):
        group, e = run.group, run.group.experiment
        options = (spec.model_dump_json(exclude={"label"}) for spec in (group.optimizer, group.resampling))
        arm = (*options, e.learners, (e.fits, e.stop), e.metric)
        if (losses := unfinished(run)) and not np.isnan(losses[0]).all():
            seeds.setdefault((group.dataset.openml, arm), set()).add(run.seed)
            run_ids[run.id] = arm
    tables = StudyTables(warehouse, study.name)
    stored = tables.table("runs").join(tables.table("summary").select("group_id", "arm"), on="group_id")
    labels = {(run_ids[run_id], arm) for run_id, arm in stored.select("run_id", "arm").rows() if run_id in run_ids}
    # Settings and labels correspond one to one, but for a metric that only goes with its datasets.
    metric_varies = any(a[0] == b[0] and a[1][-1] != b[1][-1] for a, b in permutations(seeds, 2))
    assert len(dict(labels)) == len(labels)
    assert len({arm if metric_varies else arm[:-1] for arm, _ in labels}) == len({label for _, label in labels})
    label, names = dict(labels), dict(stored.select("openml_id", "dataset").rows())
    expected = [
        (names[dataset], label[a], label[b], len(shared))
        for (dataset, a), (other, b) in permutations(seeds, 2)
        if dataset == other and sum(x != y for x, y in zip(a, b, strict=True)) == 1
        if (shared := seeds[dataset, a] & seeds[dataset, b])
    ]
    found = tables.contrasts.filter(pl.col("factor") != "several", cut=False)
    assert sorted(found.select("dataset", "arm", "baseline", "pairs").rows()) == sorted(expected)
    assert tables.contrasts.select("dataset", "arm", "baseline", "cut").is_unique().all()
    overall = tables.effects.filter("overall").select("arm", "baseline", "cut", "datasets")
    assert sorted(overall.rows()) == sorted(tables.contrasts.group_by("arm", "baseline", "cut").len().rows())
    assert all(one.answer for one in findings.findings(tables))


def test_options_hide_neither_the_cv_nor_the_size_comparison(warehouse):
    rows = warehouse.query("FROM cv_comparison WHERE study = 'options' ORDER BY resampling")
    assert rows["resampling"].to_list() == ["cv2-stratified", "cv3-stratified"]
    difference = (
        winners("options", resampling="cv3-stratified")[1] - winners("options", resampling="holdout-stratified")[1]
    )
    assert rows["test_loss_diff"][1] == pytest.approx(difference.mean())
    assert sorted(warehouse.query("FROM validation_sizes WHERE study = 'options'")["n_val"]) == [100, 200]
    assert {"cv", "validation size"} <= words(warehouse, "options").keys()


def test_the_rankings_go_by_settings_and_equal_a_plain_computation(warehouse):
    constant = {31: 0.5, 54: 0.5, 531: 50}

    def relative(members, part):
        by_dataset = []
        for dataset, unit in constant.items():
            own = np.mean([winners("labels", dataset=dataset, optimizer=name) for name in members], axis=0)
            val, test = own - winners("labels", dataset=dataset, optimizer="RS")
            by_dataset.append((test - val * (part == "moe")).mean() / unit)
        return np.mean(by_dataset)

    families = warehouse.query("FROM family_ranking WHERE study = 'labels' ORDER BY family")
    assert families.select("family", "optimizers", "datasets").rows() == [("bayesian", 2, 3), ("multi-fidelity", 1, 3)]
    assert families["relative_moe_diff"][0] == pytest.approx(relative(["bo", "tpe"], "moe"))
    assert families["relative_test_diff"][1] == pytest.approx(relative(["hyperband"], "test"))
    tpe = warehouse.query("FROM optimizer_ranking WHERE (study, optimizer) = ('labels', 'tpe')").row(0, named=True)
    assert (tpe["relative_moe_diff"], tpe["relative_test_diff"]) == pytest.approx(
        (relative(["tpe"], "moe"), relative(["tpe"], "test"))
    )
    moes = [
        np.diff(winners("labels", dataset=d, optimizer="tpe"), axis=0).mean() / unit for d, unit in constant.items()
    ]
    assert tpe["relative_moe"] == pytest.approx(np.mean(moes))
    remedy = warehouse.query("FROM remedy_ranking WHERE (study, optimizer) = ('labels', 'tpe')").row(0, named=True)
    assert remedy["relative_test_diff"] == pytest.approx(relative(["tpe"], "test") - relative(["bo"], "test"))


def test_an_effect_takes_the_dataset_as_its_unit_and_is_corrected_over_its_family(warehouse):
    p_values = {}
    for name in ("bo", "tpe", "hyperband"):
        means = [
            np.diff(
                winners("labels", dataset=d, optimizer=name) - winners("labels", dataset=d, optimizer="RS"), axis=0
            ).mean()
            / unit
            for d, unit in ((31, 0.5), (54, 0.5), (531, 50))
        ]
        p_values[name] = (test := stats.ttest_1samp(means, 0)).pvalue
        row = warehouse.query(
            "FROM effects WHERE (study, arm, baseline, overall) = ('labels', $arm, 'RS', true)", arm=name
        )
        assert row.select("moe_diff_low", "moe_diff_high").row(0) == pytest.approx(tuple(test.confidence_interval()))
    order = sorted(p_values, key=p_values.get)
    stepped = np.maximum.accumulate([p_values[name] * m for name, m in zip(order, (3, 2, 1), strict=True)]).clip(max=1)
    found = dict(
        warehouse.query(
            "SELECT arm, moe_diff_p FROM effects WHERE study = 'labels' AND baseline = 'RS' AND overall"
        ).rows()
    )
    assert [found[name] for name in order] == pytest.approx(stepped)


def test_the_findings_cover_every_experiment_and_metric(warehouse):
    said = words(warehouse, "several")
    for name, metric in (("a", "accuracy"), ("b", "RMSE"), ("c", "F1")):
        assert f"Experiment {name}: In {metric}, on " in said["optimism"]
    bo, tho = (winners("several", experiment="b", optimizer=name)[1].mean() for name in ("bo", "bo-tho"))
    assert (
        f"whose test loss is {bo:.2f}" in said["thresholdout"]
        and f"test loss changes by {tho - bo:+.1f}"[:-1] in said["thresholdout"]
    )


def test_arms_tuned_for_different_metrics_are_compared_under_the_baselines(warehouse):
    rows = warehouse.query("FROM contrasts WHERE (study, factor, baseline) = ('several', 'metric', 'bo + f1')")
    # The made-up traces record F1, the fifth metric, as 11/7 of the tuned loss.
    plain, tuned = (winners("several", experiment=name, optimizer="bo")[1] for name in "ac")
    assert rows.select("arm", "metric", "test_loss_diff").rows() == [
        ("bo", "f1", pytest.approx((plain * 11 / 7 - tuned).mean()))
    ]


def test_one_repetition_gives_no_verdict(warehouse):
    for key, text in words(warehouse, "one repetition").items():
        # The share of runs that overtune has an exact interval however few they are.
        assert key in ("classes", "overtuning") or "at least two repetitions" in text
        assert not any(claim in text for claim in ("clearly", "is luck", "±"))


def test_four_wins_of_four_could_be_chance(warehouse):
    assert "This could be chance (Friedman's p = 0.125)" in words(warehouse, "four wins")["optimizer"]


def test_a_list_of_spaces_is_a_factor_and_the_baseline_is_the_studys(warehouse):
    rows = warehouse.query("FROM contrasts WHERE study = 'spaces' AND to_baseline AND dataset = 'vehicle'")
    within_spaces = {(f"bo + {space}", f"bo + cv10 + {space}") for space in ("Ridge", "MLP", "default")}
    between_spaces = {(f"bo + cv10 + {space}", "bo + cv10 + MLP") for space in ("Ridge", "default")}
    assert set(rows.select("arm", "baseline").rows()) == within_spaces | between_spaces
    # At the cost of holdout's 30 fits, cross-validation has made three trials.
    holdout = winners("spaces", dataset=54, experiment="main: Ridge", resampling="holdout")[1]
    for row, trials in zip(rows.filter(arm="bo + Ridge").sort("cut").to_dicts(), (30, 3), strict=True):
        cv = winners("spaces", dataset=54, experiment="main: Ridge", resampling="cv10", trials=trials)[1]
        assert (row["factor"], row["equal_cost"]) == ("resampling", trials == 3)
        assert row["test_loss_diff"] == pytest.approx((holdout - cv).mean())
    said = words(warehouse, "spaces")
    assert said["space"].startswith("Against the same settings with MLP,") and "against bo + MLP, the" in said["space"]
    assert all(f"against bo + cv10 + {space}," in said["remedies"] for space in ("Ridge", "MLP", "default"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": {"optimizer": "boo"}}, r"line \d+: baseline: unknown optimizer 'boo'. Did you mean 'bo'"),
        ({"baseline": {"rule": "x"}}, "unknown key 'rule'"),
        ({"space": ["Ridge", "MLP"], "learners": ["Ridge"]}, "nothing to choose from"),
        ({"space": ["Ridge", "Ridge"]}, "each entry of `space` once"),
        ({"space": [["Ridge", "MLP"], "Lasso"]}, "give an experiment `learners`"),
        ({"baseline": "holdout"}, "Write `baseline: {resampling: holdout}`"),
        ({"space": ["Ridge", "absent.py:X"]}, r"space\[1\]"),
    ],
)
def test_a_wrong_baseline_or_list_of_spaces_is_refused(tmp_path, settings, message):
    with pytest.raises(OvertuneError, match=message):
        read_study(write_study(tmp_path, datasets=[31], **settings))
