"""Files that could be misread in silence. Each is read right, or refused with its cause and its line."""

import csv
import io
import re
from datetime import date, time, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.readers.files import read_raw
from overtune_runner.data.sources import load_source
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.table_options import ReadOptions
from support import ROOT

CASES = ROOT / "tests/cases"


@pytest.fixture
def load(tmp_path):
    def load(content, target="y", encoded_as="utf-8", **options):
        if is_text := not content.endswith(".csv"):
            (tmp_path / "d.csv").write_bytes(content.encode(encoded_as))
        return load_source(
            DatasetSpec(path=str(tmp_path / "d.csv" if is_text else CASES / content), target=target, **options)
        )

    return load


def table_with(x=(0.5,), y=("a", "b"), rows=60):
    return "x,y\n" + "".join(f"{x[row % len(x)]},{y[row % len(y)]}\n" for row in range(rows))


def days(*when):
    return (date(*when) - date(1970, 1, 1)).days


TWO_QUOTES = "x\tnote\ty\n" + "".join(
    f"""{row % 7}\t{ {3: '"big', 9: 'screen 5"'}.get(row, "ok") }\t{"ab"[row % 2]}\n""" for row in range(30)
)


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("open-quote.csv", {}, "line 42 opens a quote that is not properly closed"),
        (TWO_QUOTES, {}, "quotes join line 5 to line 11"),
        ('x,"y\n' + table_with()[4:], {}, "line 1 opens a quote"),
        ("no-header.csv", {"target": "no"}, "seems to have no header"),
        (table_with(x=np.arange(60) / 7)[4:], {"target": "a"}, "seems to have no header"),
        ("bad-date.csv", {}, "line 32 has '2.4.17'"),
        ("short-row.csv", {}, "the header has 3 cells, but line 26 has 2: '3;1'"),
        ('A title\n\nx,y\n1,"two\nlines"\n\n,\n2,b\n3o,a\n' + table_with()[4:], {}, "line 9 has '3o'"),
        (table_with(x=[f"24-01-{day:02}" for day in range(1, 31)]), {}, "or `date_format: '%y-%m-%d'`"),
        (table_with(x=["23/03/68", "14/05/71"]), {}, "line 2 has '23/03/68', which could be in 1968 or 2068"),
        (table_with(y=["Yes", "yes", "No", "no"]), {}, "differ only in letter case: 'yes' and 'Yes'"),
        (table_with(y=["1.1", "1.10", "1.2", "2.1"]), {}, "4 spellings of 3 numbers"),
        (table_with() + "30,Total\n", {}, "line 62 is named 'Total'"),
        (table_with() + "30,Total\nSource: sales,\n", {}, "line 62 is named 'Total'"),
        (table_with(y=[1.5, 2, 4]) + ",150\n", {}, "line 62 has the sum of the column 'y'"),
        ("class-codes.csv", {"target": "product_code"}, "24 whole values, which could be classes or a quantity"),
        (table_with(y=range(100, 124), rows=240), {}, "`task: classification`"),
    ],
    ids=range(17),
)
def test_a_doubtful_file_is_refused_with_its_cause(load, content, options, words):
    with pytest.raises(OvertuneError, match=re.escape(words)):
        load(content, **options)


def test_the_options_that_the_refusals_name_settle_them(load):
    assert load("open-quote.csv", quotes=False).info.n_rows == 200
    assert (load(TWO_QUOTES, quotes=False).info.n_rows, load(TWO_QUOTES, quotes=True).info.n_rows) == (30, 24)
    assert load(table_with(x=["24-01-02"]), date_format="%y-%m-%d").frame["x"][0] == days(2024, 1, 2)
    born = table_with(x=["23/03/68", "14/05/01"])
    assert load(born, last_year=2020).frame["x"][:2].to_list() == [days(1968, 3, 23), days(2001, 5, 14)]
    answers = table_with(y=["Yes", "yes", "yes", "No", "no", "No"])
    assert load(answers, class_case="merge").info.classes == ["No", "yes"]
    assert len(load(answers, class_case="keep").info.classes) == 4
    assert len(load("class-codes.csv", "product_code", task="classification").info.classes) == 24


def test_labels_and_zero_padded_codes_stay_text(load):
    assert load(table_with(y=["1.1", "1.10"])).info.classes == ["1.1", "1.10"]
    assert load(table_with(y=["1.10", "1.20", "2.5"]), task="classification").info.classes == ["1.10", "1.20", "2.5"]
    assert load(table_with(y=["007", "042", "100"])).info.classes == ["007", "042", "100"]
    assert load(table_with(y=["1.0", "0.0", "1"])).info.classes == ["0", "1"]
    assert load(table_with(y=["007", "042"]), task="regression").frame["y"][:2].to_list() == [7, 42]
    assert load("zip.csv").frame["zip"][0] == "07408" and load("zip.csv", numeric=["zip"]).frame["zip"][0] == 7408


def test_a_count_with_thin_tails_is_a_quantity(load):
    assert load(table_with(y=np.random.default_rng(0).poisson(40, 2000), rows=2000)).info.task == "regression"


def test_classes_that_differ_in_an_unusual_case_are_kept_and_named(load):
    info = load(table_with(y=["hid", "hId", "had"])).info
    assert info.classes == ["hId", "had", "hid"] and info.notes == ["kept apart the classes 'hid' and 'hId'"]


def test_every_row_that_goes_is_named(load):
    info = load("A title\n" + table_with(rows=20) + "X,Y\n,\n7,\n" + table_with(rows=10)[4:]).info
    assert (info.n_rows, info.classes) == (30, ["a", "b"])
    assert info.notes == [
        "skipped 1 title row",
        "dropped 1 row repeating the header (line 23)",
        "dropped 1 row of empty cells (line 24)",
        "dropped 1 row with no target (line 25)",
    ]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("cp1252", words) for words in ("Maße", "año", "café", "µg/m³", "São João", "£", "Hämeenlinna")),
        ("cp1251", "город"),
        ("cp932", "年齢"),
        ("gb18030", "年龄"),
    ],
)
def test_one_accented_word_among_digits_reads_right_and_the_encoding_is_named(load, encoding, words):
    info = load(table_with(x=np.arange(200) / 7, rows=200).replace("x", words), encoded_as=encoding).info
    assert info.numeric == [words] and info.notes[0].startswith("read the text as ")


def test_german_and_polish_files(load):
    assert load("german.csv", "Größe").info.target == "Größe"
    polish = table_with(x=["Łódź", "Kraków"])
    assert "Windows-1252" in load(polish, encoded_as="cp1250").info.notes[0]
    assert load(polish, encoded_as="cp1250", encoding="cp1250").frame["x"][0] == "Łódź"


def test_a_study_drops_identifiers_as_tune_does(load):
    noise = np.random.default_rng(0)
    frame = pl.DataFrame({"id": range(100), "days": noise.permutation(100), "y": ["a"] * 50 + ["b"] * 50})
    info = load(frame.write_csv()).info
    assert info.numeric == ["days"] and info.notes == ["dropped columns that identify rows (`keep` undoes it): id"]
    assert load(frame.write_csv(), keep=["ID"]).info.numeric == ["id", "days"]


def test_a_parquet_files_texts_are_typed_as_a_text_files_are(load, tmp_path):
    pl.read_csv(CASES / "blank-numbers.csv", infer_schema=False).write_parquet(tmp_path / "d.parquet")
    typed = load_source(DatasetSpec(path=str(tmp_path / "d.parquet"), target="y"))
    assert typed.frame.equals(load("blank-numbers.csv").frame) and typed.info.numeric == ["spend", "a"]


def test_a_workbook_keeps_every_digit_and_names_a_bad_cells_row(tmp_path):
    def saved():
        book.save(tmp_path / "d.xlsx")
        return load_source(DatasetSpec(path=str(tmp_path / "d.xlsx"), target="y")).frame

    book = openpyxl.Workbook()
    for row in [[], ["tiny", "at", "took", "code", "y"]] + [
        [1.2345678901e-12, time(6), timedelta(1.5), "007", n % 2] for n in range(30)
    ]:
        book.active.append(row)
    assert saved().row(0) == (1.2345678901e-12, 0.25, 1.5, "007", "0")
    book.active["A9"] = "oops"
    with pytest.raises(OvertuneError, match="row 9 has 'oops'"):
        saved()
    book.active["XFD1000000"] = "a note"
    with pytest.raises(OvertuneError, match="reaches column XFD and row 1,000,000"):
        saved()


CELLS = st.sampled_from(["1", "2.5", "word", "two words", "", "a,b", "a\tb", 'a "b" c', "one\ntwo"])
DAMAGE = [
    "open a quote",
    "close a quote",
    "add a cell",
    "lose a cell",
    "repeat the header",
    "blank line",
    "empty cells",
]


@settings(max_examples=250)
@given(st.data(), st.sampled_from(",\t"), st.integers(2, 4), st.sampled_from(["\n", "\r\n"]))
def test_a_damaged_file_is_read_whole_or_refused_with_a_line(tmp_path_factory, data, separator, width, ending):
    def written(cells):
        csv.writer(text := io.StringIO(), delimiter=separator).writerow(cells)
        return text.getvalue().removesuffix("\r\n")

    header, is_plain = written(["y", *"abc"][:width]), data.draw(st.booleans())
    cell = st.sampled_from(["1", "word", ""]) if is_plain else CELLS
    rows = [
        [f"row{number}", *data.draw(st.lists(cell, min_size=width - 1, max_size=width - 1))] for number in range(12)
    ]
    records, damaged = (
        list(map(written, rows)),
        data.draw(st.dictionaries(st.integers(0, 11), st.sampled_from(DAMAGE), max_size=3)),
    )
    for place, damage in damaged.items():
        first, _, rest = (record := records[place]).partition(separator)
        records[place] = {
            "open a quote": f'{first}{separator}"{rest}',
            "close a quote": record + '"',
            "add a cell": f"{record}{separator}more",
            "lose a cell": written(rows[place][:-1]),
            "repeat the header": f"{header}\n{record}",
            "blank line": f"\n{record}",
            "empty cells": f"{separator * (width - 1)}\n{record}",
        }[damage]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes("\n".join([header, *records, ""]).replace("\n", ending).encode())
    try:
        frame = read_raw(path, ReadOptions(), "y").without_empty_rows().frame
    except OvertuneError as error:
        faults = [place for place, damage in damaged.items() if damage in DAMAGE[:4]]
        lines = np.cumsum([2, *(record.count("\n") + 1 for record in records)])
        named = int(re.search(r"line (\d+)", str(error))[1])
        assert any(lines[place] <= named < lines[place + 1] for place in faults) or "could be rows" in str(error)
    else:
        assert frame["y"].to_list() == [row[0] for row in rows]
        assert all(list(frame.row(place)) == row for place, row in enumerate(rows) if place not in damaged)
