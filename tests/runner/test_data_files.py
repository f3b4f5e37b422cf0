import re
import unicodedata
from datetime import date, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import load_source, read_columns
from overtune_runner.data.staging import staged_table
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from support import SHARED, needs_shared

FRAME = pl.DataFrame(
    {
        "size": [None if i == 3 else 1000.5 + 7.25 * i for i in range(30)],
        "town": [None if i == 5 else ["Köln", "Zürich", "Nîmes"][i % 3] for i in range(30)],
        "day": [date(2024, 1, 1) + timedelta(days=i) for i in range(30)],
        "y": ["no", "yes"] * 15,
    }
)
CLEAN = FRAME.write_csv()


def load(folder, text, encoding="utf-8", name="d.csv", **options):
    (folder / name).write_bytes(text.encode(encoding))
    return load_source(DatasetSpec(path=str(folder / name), **{"target": "y", **options}))


def test_a_clean_file_is_typed(tmp_path):
    table = load(tmp_path, CLEAN)
    assert (table.info.numeric, table.info.categorical, table.info.classes) == (
        ["size", "day"],
        ["town"],
        ["no", "yes"],
    )
    assert table.frame["size"].to_list() == FRAME["size"].to_list()
    assert table.frame["town"].to_list() == FRAME["town"].to_list()
    assert table.frame["day"][1] == (date(2024, 1, 2) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        FRAME.write_csv(separator=";").replace(".", ",").replace("\n1", "\n1."),
        re.sub(r"\n1(\d{3}\.\d+)", r'\n"$1,\1"', CLEAN),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My export\n\n" + CLEAN,
        "My export,,,\n,,,\n" + CLEAN + ",,,\n\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("size,town,day,y", "Size,Town,Day,Y"),
        FRAME.write_csv(null_value="?"),
        FRAME.write_csv(null_value="NA", quote_style="always"),
        FRAME.write_csv(date_format="%d.%m.%Y"),
        FRAME.write_csv(date_format="%m/%d/%y"),
        FRAME.write_csv(date_format="%d %B %Y"),
        FRAME.to_pandas().to_csv(),
        unicodedata.normalize("NFD", CLEAN),
    ],
    ids=range(20),
)
def test_a_variant_gives_the_clean_files_data(tmp_path, text):
    assert load(tmp_path, text).info.content_hash == load(tmp_path, CLEAN).info.content_hash


def test_other_encodings_and_formats_give_the_same_data(tmp_path):
    clean = load(tmp_path, CLEAN)
    FRAME.write_parquet(tmp_path / "d.parquet")
    assert load_source(DatasetSpec(path=str(tmp_path / "d.parquet"), target="y")).info == clean.info
    assert load(tmp_path, CLEAN, "utf-16").info == clean.info
    assert load(tmp_path, CLEAN, "cp1252").info.content_hash == clean.info.content_hash
    for encoding in ("utf-8", "cp1252"):
        assert (
            load(tmp_path, CLEAN.replace("Köln", "Maë Sâvä-Beçdâvî"), encoding).frame["town"][0] == "Maë Sâvä-Beçdâvî"
        )
    (tmp_path / "d.csv").write_bytes(CLEAN.replace("Köln", "Łódź").encode("cp1250"))
    assert (
        load_source(DatasetSpec(path=str(tmp_path / "d.csv"), target="y", encoding="cp1250")).frame["town"][0] == "Łódź"
    )
    with pytest.raises(OvertuneError, match="Give the right `encoding`"):
        load_source(DatasetSpec(path=str(tmp_path / "d.csv"), target="y", encoding="utf-8"))


def test_a_workbook_gives_the_clean_files_data(tmp_path):
    def saved(**options):
        book.save(tmp_path / "d.xlsx")
        return load_source(DatasetSpec(path=str(tmp_path / "d.xlsx"), target="y", **options)).info

    book = openpyxl.Workbook()
    book.active.append(["These are notes"])
    sheet = book.create_sheet("Data")
    for row in [
        ["My export"],
        [],
        [f" {name.upper()}" for name in FRAME.columns],
        *FRAME.rows()[:9],
        [],
        *FRAME.rows()[9:],
    ]:
        sheet.append([None, *row])
    sheet["XFD500"].number_format = "0.00"
    assert saved().content_hash == load(tmp_path, CLEAN).info.content_hash
    book.copy_worksheet(sheet)
    with pytest.raises(OvertuneError, match="Add `sheet: Data`"):
        saved()
    assert saved(sheet="data").n_rows == 30
    with pytest.raises(OvertuneError, match="not a whole"):
        load(tmp_path, CLEAN, name="text.xlsx")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (CLEAN, {"target": "twon"}, "Did you mean 'town'"),
        (CLEAN.replace("yes", "no"), {}, "is constant"),
        ("\n".join(CLEAN.splitlines()[:6]), {}, "5 rows"),
        (CLEAN.replace("1007.75", "1oo7"), {}, "line 3 has '1oo7'"),
        (CLEAN + "1,2\n", {}, "the header has 4 cells, but line 32 has 2"),
        (CLEAN.replace("town", "size"), {}, "2 columns are named 'size'"),
        ("x;y\n" + "1.234;a\n2.500;b\n" * 15, {}, "Add `decimal"),
        ("x,y\n" + "01/02/2024,a\n03/04/2024,b\n" * 15, {}, "Add `date_format"),
        ("x,y\n" + "1,1\n2,2\n3,3\n" * 10, {}, "task: classification"),
        (CLEAN, {"task": "regression"}, "holds text"),
        ("", {}, "empty"),
        ("x,y\n", {}, "0 rows"),
        ("x,y", {}, "0 rows"),
        ("@relation r\n@attribute y {a,b}\n@data\na\nc\nb\n", {"name": "d.arff"}, "at line 5"),
    ],
    ids=range(14),
)
def test_bad_or_ambiguous_input_names_its_cause(tmp_path, text, options, words):
    with pytest.raises(OvertuneError, match=re.escape(words)):
        load(tmp_path, text, **options)


@pytest.mark.parametrize(("encoding", "ending"), [("cp1252", "\r\n"), ("utf-8", "\r"), ("utf-16", "\n")])
def test_a_file_of_many_blocks_reads_as_one(tmp_path, monkeypatch, encoding, ending):
    for name in ("text.BLOCK", "delimited.BLOCK_BYTES", "delimited.SAMPLED_CHARACTERS"):
        monkeypatch.setattr(f"overtune_runner.data.readers.{name}", 20_000)
    # The only accents come last, and blocks end inside quoted line breaks.
    frame = pl.DataFrame({"x": np.arange(9000) / 4, "note": ['a\n"b",\nc'] * 8997 + ["Köln", "Zürich", "Nîmes"]})
    text = "A title\n\n" + frame.with_columns(y=pl.col("x") > 9).write_csv()
    table = load(tmp_path, text.replace("\n", ending), encoding)
    assert table.frame.select("x", pl.col("note").cast(pl.String)).equals(frame)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "arff", "parquet"])
def test_too_many_classes_are_refused_before_the_rest_is_read(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("overtune_runner.data.readers.delimited.SAMPLED_CHARACTERS", 1000)
    path = tmp_path / f"d.{kind}"

    def read(labels, **options):
        frame = pl.DataFrame({"x": 1.0, "Y": labels})
        if kind == "xlsx":
            frame.to_pandas().to_excel(path, index=False)
        elif kind == "arff":
            header = (
                f"@relation r\n@attribute x real\n@attribute Y {'string' if frame['Y'].dtype == pl.String else 'real'}"
            )
            path.write_text(f"{header}\n@data\n{frame.write_csv(include_header=False)}")
        else:
            getattr(frame, f"write_{kind}")(path)
        # This stops short of the check that follows the reading.
        return read_columns(DatasetSpec(path=str(path), target="y", **options))

    assert len(read([f"c{i}" for i in range(1000)] + ["?"]).frame) == 1000
    assert len(read(range(1001)).frame) == 1001
    for labels, task in (([f"c{i}" for i in range(1001)], None), (range(1001), "classification")):
        with pytest.raises(OvertuneError, match="'Y' has more classes than the limit of 1,000"):
            read(labels, task=task)


def test_a_long_cell_is_read_and_a_row_past_the_limit_is_named(tmp_path):
    assert load(tmp_path, CLEAN.replace("Köln", "z" * 200_000, 1)).info.n_rows == 30
    with pytest.raises(OvertuneError, match="limit of 8 MB"):
        load(tmp_path, CLEAN.replace("Köln", "z" * 17_000_000, 1))


def test_options_settle_what_is_ambiguous(tmp_path):
    text = "x;d;z;y\n" + "1.234;01/02/2024;7;1\n2.500;03/04/2024;8;2\n3.100;03/04/2024;8;3\n" * 10
    table = load(tmp_path, text, decimal=",", date_format="%d/%m/%Y", categorical=["z"], task="classification")
    assert table.frame.row(0) == (1234, (date(2024, 2, 1) - date(1970, 1, 1)).days, "7", "1")


def test_rows_without_a_target_are_dropped_and_counted(tmp_path):
    info = load(tmp_path, CLEAN.replace("yes", "", 2)).info
    assert (info.n_rows, info.classes) == (28, ["no", "yes"])
    assert "dropped 2 rows with no target (line 3, line 5)" in " ".join(info.notes)


def test_the_stores_copy_outlives_the_file_and_is_replaced_if_cut(tmp_path):
    store, spec = Store(tmp_path / "store"), DatasetSpec(path=str(tmp_path / "d.csv"), target="y")
    clean = load(tmp_path, CLEAN)
    staged_table(store, spec)
    copy = next((tmp_path / "store/datasets").iterdir())
    copy.write_bytes(copy.read_bytes()[:400])
    with pytest.raises(OvertuneError, match="missing or corrupt in the store"):
        staged_table(store, spec, offline=True)
    staged_table(store, spec)
    (tmp_path / "d.csv").unlink()
    assert staged_table(store, spec).frame.equals(clean.frame)


@needs_shared
@pytest.mark.parametrize(
    ("file", "options", "shape", "missing"),
    [
        ("credit-g.arff", {"target": "class"}, (1000, 7, 13), 0),
        ("dresses-sales.csv", {"target": "Class"}, (500, 1, 11), 835),
        ("winequality-red.csv", {"target": "quality", "task": "regression"}, (1599, 11, 0), 0),
    ],
)
def test_files_as_people_saved_them(file, options, shape, missing):
    table = load_source(DatasetSpec(path=str(SHARED / "user-files" / file), **options))
    assert (table.info.n_rows, len(table.info.numeric), len(table.info.categorical)) == shape
    assert np.sum(table.frame.null_count().to_numpy()) == missing


@needs_shared
def test_the_mirror_has_every_dataset_as_its_catalog_says(monkeypatch):
    monkeypatch.setenv("OVERTUNE_DATASETS", str(SHARED / "datasets"))
    for entry in pl.read_csv(SHARED / "datasets/catalog.csv").iter_rows(named=True):
        info = load_source(DatasetSpec(openml=entry["openml_id"])).info
        assert (info.task, info.n_rows, len(info.classes)) == (entry["task"], entry["rows"], entry["classes"] or 0)
