"""`overtune tune` and `overtune predict`, as a user runs them."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from support import ROOT, in_process, messy_frame, overtune


@pytest.mark.slow
def test_random_labels_sorted_beside_a_row_number_teach_nothing(tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 6)))
    frame.with_columns(no=pl.int_range(1, 201), label=pl.int_range(200) // 100).write_csv(tmp_path / "noise.csv")
    done = overtune("tune", "noise.csv", "--target", "label", cwd=tmp_path)
    assert "Nothing was learned" in done.stdout and "identify rows (--keep undoes it): no" in done.stderr
    report = json.loads((tmp_path / "noise-model/report.json").read_text())
    assert report["interval"][0] < report["baseline_loss"] == 0.5 < report["interval"][1]

    done = overtune("tune", "noise.csv", "--target", "label", "--keep", "NO", "--iterations", 2, "--json", cwd=tmp_path)
    assert "Warning: no alone predicts the target" in done.stderr
    assert json.loads(done.stdout)["model"] == "noise-model-2"
    assert json.loads(done.stdout).keys() >= {
        "metric",
        "validation_loss",
        "estimated_loss",
        "interval",
        "baseline_loss",
    }


@pytest.mark.slow
def test_a_model_predicts_a_file_that_was_saved_another_way(tmp_path):
    frames = [
        messy_frame("binary", 200, seed).with_columns(
            y=pl.when(pl.col("y") == 1).then(pl.lit("=1+1")).otherwise(pl.lit("-")),
            id=pl.format("c{}", pl.int_range(200)),
            zip=pl.format("0{}", pl.int_range(200) % 3),
            day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(200) % 50),
        )
        for seed in (0, 1)
    ]
    frames[0].write_csv(tmp_path / "train.csv")
    frames[1].write_parquet(tmp_path / "new.parquet")
    resaved = frames[1].drop("y").select(pl.all().name.to_uppercase())
    resaved.select(resaved.columns[::-1]).write_csv(
        tmp_path / "new.csv", separator=";", decimal_comma=True, date_format="%d.%m.%Y", null_value="NA"
    )
    options = ["--target", "Y", "--categorical", "zip", "--iterations", 2, "--out", "model"]
    overtune("tune", "train.csv", *options, cwd=tmp_path)
    overtune("predict", "model", "new.parquet", "--out", "a.parquet", cwd=tmp_path)
    overtune("predict", "model", "new.csv", "--out", "b.csv", cwd=tmp_path)
    first, second = pl.read_parquet(tmp_path / "a.parquet"), pl.read_csv(tmp_path / "b.csv")
    assert (first["prediction"] == frames[1]["y"]).mean() > 0.7
    assert set(second["prediction"]) == {"'=1+1", "-"}
    assert_frame_equal(first.drop("prediction"), second.drop("prediction").rename({"ID": "id"}))
    assert first["id"].equals(frames[1]["id"])

    frames[1].drop("whole").write_csv(tmp_path / "short.csv")
    assert (
        "lacks: unknown column 'whole'"
        in overtune("predict", "model", "short.csv", "--out", "c.csv", code=2, cwd=tmp_path).stderr
    )
    assert "would overwrite" in overtune("predict", "model", "new.csv", "--out", "new.csv", code=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "whole"], "Add --task classification or --task regression"),
        (["--target", "y", "--metric", "roc_au"], "Did you mean 'roc_auc'"),
        (["--target", "y", "--positive", "2"], "unknown positive class"),
        (["--target", "y", "--group", "colour"], "is empty in"),
    ],
)
def test_a_mistake_is_named_before_any_work(options, message, tmp_path):
    messy_frame("binary").write_csv(tmp_path / "data.csv")
    assert message in in_process("tune", "data.csv", *options, code=2, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize("name", ["model-1", "model-1-regression", "model-2", "model-3"])
def test_a_model_of_each_format_still_predicts(name, tmp_path):
    """Never regenerate a folder in tests/stored."""
    stored = ROOT / "tests/stored" / name
    done = overtune("predict", stored, stored / "rows.csv", "--out", tmp_path / "predicted.csv")
    assert "Version" not in done.stderr
    assert_frame_equal(pl.read_csv(tmp_path / "predicted.csv"), pl.read_csv(stored / "expected.csv"), abs_tol=1e-6)
