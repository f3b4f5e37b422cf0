"""`predict` reads new rows as `tune` read the old ones, and gives one row for each."""

import numpy as np
import polars as pl
import pytest

from support import in_process


@pytest.fixture
def predicted(tmp_path):
    def predicted(text, *options, encoding="utf-8"):
        (tmp_path / "new.csv").write_bytes(text.encode(encoding))
        in_process("predict", "model", "new.csv", "--out", "out.csv", *options, cwd=tmp_path)
        return pl.read_csv(tmp_path / "out.csv", infer_schema=False).cast({"prediction": pl.Float64})

    return predicted


def tune(folder, frame, *options, encoding="utf-8", **spelling):
    (folder / "train.csv").write_bytes(frame.write_csv(**spelling).encode(encoding))
    in_process("tune", "train.csv", "--target", "y", "--iterations", 2, "--out", "model", *options, cwd=folder)


def test_a_model_remembers_its_decimal_commas(tmp_path, predicted):
    x = np.random.default_rng(0).uniform(1, 9, 200).round(2)
    # The fifth trial is a plain linear model, which fits these rows exactly.
    tune(tmp_path, pl.DataFrame({"x": x, "z": 1, "y": 10 * x + 1}), "--iterations", 5, decimal_comma=True)
    plain = predicted("x,z\n1.5,1\n4.6,1\n8,1\n")["prediction"]
    assert plain.to_list() == pytest.approx([16, 47, 81], rel=0.02)
    assert predicted('x,z\n"1,500",1\n"4,600",1\n"8,000",1\n')["prediction"].equals(plain)
    (tmp_path / "other.csv").write_text("x;z\n1,500;1\n")
    assert "Add --decimal" in in_process("predict", "model", "other.csv", "--out", "b.csv", code=2, cwd=tmp_path)


def test_a_model_remembers_its_date_format_and_its_encoding(tmp_path, predicted):
    frame = pl.select(
        day=pl.date(2022, 1, 1) + pl.duration(days=pl.int_range(200)), town=pl.Series(["Łódź", "Gdańsk"] * 100)
    )
    frame = frame.with_columns(y=pl.int_range(200) + 0.5 + 500 * (pl.col("town") == "Łódź"))
    tune(
        tmp_path, frame, "--date-format", "%y/%m/%d", "--encoding", "cp1250", encoding="cp1250", date_format="%y/%m/%d"
    )
    plain = predicted("day,town\n2022-02-10,Łódź\n")["prediction"].item()
    assert plain == pytest.approx(540.5, rel=0.05)
    assert predicted("day,town\n22/02/10,Łódź\n", encoding="cp1250")["prediction"].item() == plain


def test_each_row_gets_a_prediction_beside_its_id(tmp_path, predicted):
    x = np.random.default_rng(0).uniform(1, 9, 100).round(2)
    frame = pl.DataFrame({"id": np.arange(100) // 2, "x": x, "zip": ["02134", "10001"] * 50})
    tune(tmp_path, frame.with_columns(y=pl.col("x") + 50 * (pl.col("zip") == "02134")), "--drop", "id")
    found = predicted("id,x,zip\n007,2,02134\n,,\n\n9,08,2134\n10,8,10001\n")
    assert found["id"].to_list() == ["007", "", "9", "10"]
    assert found["prediction"][[0, 2, 3]].to_list() == pytest.approx([52, 58, 8], abs=1.5)


def test_in_a_file_of_one_column_an_empty_line_is_a_row(tmp_path, predicted):
    x = np.random.default_rng(0).uniform(1, 9, 100).round(2)
    tune(tmp_path, pl.DataFrame({"x": x, "y": x}))
    assert predicted("x\n2\n\n8\n")["prediction"][[0, 2]].to_list() == pytest.approx([2, 8], abs=0.5)
