"""What a bundle holds, and how it takes its place. All values are synthetic."""

import hashlib
import json
import shutil
from pathlib import Path

import duckdb
import frictionless
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bundles import descriptor_of
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from tieline import TielineError
from tieline.warehouse import spreadsheets
from tieline.warehouse.bundle import placing, writing

TEXTS = ["=1+1", "@SUM(A1)", "-2+3*cmd", "64-17-5", "007", "1E5", "http://example.org", "{=A1}", 'é "a",\nb', "_x0041_"]
ONE_ROW = "SELECT 1 AS one"


def test_a_bundle_opens_without_tieline(rich):
    folder = rich[1] / "open"
    descriptor = descriptor_of(folder)
    assert {p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()} == {
        "README.md",
        "datapackage.json",
        *(resource["path"] for resource in descriptor["resources"]),
    }
    for resource in descriptor["resources"]:
        path = folder / resource["path"]
        assert resource["hash"] == "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()
        if path.suffix == ".parquet":
            shape = resource["rows"], len(resource["schema"]["fields"])
            assert pd.read_parquet(path).shape == pl.read_parquet(path).shape == shape
            assert duckdb.read_parquet(str(path)).shape == shape
            assert all(field["description"] for field in resource["schema"]["fields"])
    values = pd.read_parquet(folder / "measurements.parquet").query("raw_text == '159.0(2)'")
    assert values[["name", "value", "uncertainty", "unit"]].values.tolist() == [["éthanol", 159, 0.2, "K"]]


def test_columns_carry_their_units(rich):
    folder = rich[1] / "open"
    schema = pq.read_schema(folder / "measurements.parquet")
    assert schema.field("temperature_k").metadata == {b"description": b"Temperature, K", b"unit": b"K"}
    assert schema.field("value").metadata[b"unit_column"] == b"unit"
    columns = json.loads(pl.read_parquet_metadata(folder / "molecule_properties.parquet")["columns"])
    named = ("critical_pressure", "flash_point_uncertainty", "flash_point_basis", "molar_mass_g_mol")
    assert [columns[name].get("unit") for name in named] == ["Pa", "K", None, "g/mol"]


def test_the_descriptor_is_a_data_package_with_citations_and_model_cards(rich):
    released, folder = rich
    descriptor = descriptor_of(folder / "open")
    assert frictionless.Package.validate_descriptor(descriptor).flatten(["message"]) == []
    assert {"title": "boiling.csv", "citation": "Synthetic", "licence": "CC0-1.0"} in descriptor["sources"]
    assert descriptor["licenses"] == [{"name": "CC0-1.0"}]
    card, listed = descriptor["models"][0], released.db.models.list("gcgp").iloc[0]
    assert (card["model"], card["version"], card["unit"], card["is_current"]) == ("gcgp", 1, "K", True)
    assert {"split": "test", "metric": "mae", "value": listed.test_mae} in card["metrics"]
    assert {"source": "boiling.csv", "origin": "experimental", "split": "train", "rows": listed.n_train} in card["data"]
    assert (folder / "open" / card["files"][0]["path"]).is_file()
    readme = (folder / "open" / "README.md").read_text("utf-8")
    assert "| boiling.csv | Synthetic | CC0-1.0 |" in readme and "| gcgp:1 | normal_boiling_temperature | K |" in readme


def test_tables_chosen_by_sql(each_db, load, cli, tmp_path):
    load(each_db, "a.csv", "smiles,Tb (K)\nCCO,351.4\nCO,337.8\n", citation="A synthetic table")
    hot = "hot=SELECT name, value, unit, 2 * value AS twice, unit FROM best_values WHERE value > 340;"
    done = cli(each_db, "export", tmp_path / "out", "--sql", hot, "--sql", ONE_ROW, "--format", "csv")
    assert done.stdout.endswith("1 row in hot, 1 row in result\n")
    assert pl.read_parquet(tmp_path / "out/hot.parquet").rows() == [("ethanol", 351.4, "K", 702.8, "K")]
    assert pd.read_csv(tmp_path / "out/hot.csv")["twice"].tolist() == [702.8]
    descriptor = descriptor_of(tmp_path / "out")
    fields = descriptor["resources"][0]["schema"]["fields"]
    assert fields[1]["unit_column"] == "unit" and fields[3] == {"name": "twice", "type": "number"}
    assert (
        descriptor["sources"][0]["citation"] == "A synthetic table" and descriptor["resources"][0]["query"] == hot[4:]
    )
    with pytest.raises(TielineError, match="chosen by SQL"):
        each_db.import_(tmp_path / "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sql": "DROP VIEW measurements"}, "read-only"),
        ({"sql": "FROM read_csv('a.csv')"}, "reads only the store"),
        ({"sql": "SELECT nothing FROM measurements"}, "nothing"),
        ({"sql": "SELECT if(i < 600000, 1, error('late')) FROM range(700000) t(i)"}, "late"),
        ({"sql": "SELECT INTERVAL 1 DAY"}, "cast it"),
        ({"sql": {"../up": ONE_ROW}}, "cannot name a table"),
        ({"format": "ods"}, "not 'ods'"),
    ],
)
def test_a_bad_request_leaves_nothing(rich, tmp_path, options, message):
    with pytest.raises(TielineError, match=message):
        rich[0].db.export(tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def small(db):
    db.add_property("flash_point", "K")
    return db


def test_text_stays_text_also_past_the_last_row_of_a_sheet(small, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheets, "SHEET_ROWS", 5)
    listed = ", ".join(f"'{text}'" for text in TEXTS)
    query = f"""SELECT unnest([{listed}]) AS "=text", -1.5 AS number, 9007199254740993 AS long, [1, 2] AS list"""
    small.export(tmp_path / "out", sql=query, format=["csv", "xlsx"])
    book = openpyxl.load_workbook(tmp_path / "out/result.xlsx")
    assert book.sheetnames == ["result", "result 2", "result 3"]
    assert {(sheet["A1"].value, sheet["A1"].data_type) for sheet in book} == {("=text", "s")}
    cells = [row for sheet in book for row in sheet.iter_rows(min_row=2)]
    assert {tuple(cell.data_type for cell in row) for row in cells} == {("s", "n", "s", "s")}
    sheets = CalamineWorkbook.from_path(tmp_path / "out/result.xlsx")
    read = [
        row
        for name in book.sheetnames
        for row in sheets.get_sheet_by_name(name, load_merged_cells=False).to_python()[1:]
    ]
    assert read == [[text, -1.5, "9007199254740993", "[1, 2]"] for text in TEXTS]
    table = pd.read_csv(tmp_path / "out/result.csv", dtype=str)
    assert list(table["'=text"]) == [f"'{text}" for text in TEXTS[:3]] + TEXTS[3:]
    assert set(table["number"]) == {"-1.5"}

    monkeypatch.setattr(writing, "_MOST_XLSX_CELLS", 39)
    with pytest.raises(TielineError, match="10 rows of 4 columns"):
        small.export(tmp_path / "large", sql=query, format="xlsx")


def test_sql_writes_a_workbook(small, cli, tmp_path):
    cli(small, "sql", "SELECT '=1+1' AS a, repeat('x', 40000) AS b, 'nan'::DOUBLE", "--output", tmp_path / "a.xlsx")
    first, long, number = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert (first.value, first.data_type, number.value) == ("=1+1", "s", "nan") and long.value.endswith("x [cut]")


@settings(max_examples=200)
@given(st.lists(st.none() | st.text("=@+-\t\r\n \xa0\u2003\x1c1.(ea", max_size=5)))
def test_both_writers_of_csv_guard_the_same_cells(texts):
    assert spreadsheets._for_csv(pa.array(texts, pa.string())).to_pylist() == list(map(spreadsheets.csv_cell, texts))


@pytest.mark.parametrize("name", ["notes.txt", "tables/notes.txt", "mine/result.parquet"])
def test_other_files_are_never_overwritten(rich, write, tmp_path, name):
    shutil.copytree(rich[1] / "open", tmp_path / "bundle")
    notes = write("mine", f"bundle/{name}")
    with pytest.raises(TielineError, match="not from an earlier export"):
        rich[0].db.export(tmp_path / "bundle")
    assert notes.read_text() == "mine"


def test_a_refresh_replaces_only_what_is_out_of_date_or_damaged(small, rich, tmp_path):
    folder = tmp_path / "out"
    shutil.copytree(rich[0].bundle, folder)  # Of format 1.
    folder.chmod(0o750)

    def refreshed(query):
        before = folder.stat().st_ino
        small.export(folder, sql=query)
        return folder.stat().st_ino != before

    assert [refreshed(query) for query in (ONE_ROW, ONE_ROW, "SELECT 2")] == [True, False, True]
    (folder / "result.parquet").write_bytes(b"damaged")
    assert refreshed("SELECT 2") and pd.read_parquet(folder / "result.parquet").iat[0, 0] == 2
    assert len(list(folder.iterdir())) == 3 and folder.stat().st_mode & 0o777 == 0o750


class Killed(BaseException):
    pass


@pytest.mark.parametrize("is_working_folder", [False, True])
def test_an_export_that_dies_at_any_move_is_finished_by_the_next(small, tmp_path, monkeypatch, is_working_folder):
    folder, rename = tmp_path / "place" / "out", Path.rename
    small.export(folder, sql={"old": ONE_ROW})
    if is_working_folder:
        monkeypatch.chdir(folder)
    for moves in range(8):
        left = iter(range(moves))

        def dying(path, target, left=left):
            if next(left, None) is None:
                raise Killed
            return rename(path, target)

        with monkeypatch.context() as patched:
            patched.setattr(placing, "_exchange", lambda one, other: False)
            patched.setattr(Path, "rename", dying)
            try:
                small.export(folder, sql={"new": ONE_ROW})
                break
            except Killed:
                pass
        if (folder / "datapackage.json").exists():
            assert all((folder / r["path"]).exists() for r in descriptor_of(folder)["resources"])
        small.export(folder, sql={"old": ONE_ROW})
        assert sorted(p.name for p in folder.parent.rglob("*")) == [
            "README.md",
            "datapackage.json",
            "old.parquet",
            "out",
        ]
    assert moves == (7 if is_working_folder else 2)
