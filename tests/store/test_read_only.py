"""`tieline sql` reads the store and nothing else. Every file that a query names here is the test's own."""

import pytest

import tieline
from tieline import TielineError
from tieline.schema.files import sha256_of
from tieline.warehouse import read_only
from tieline.warehouse.snapshot import snapshot

SECRET = "not-for-sql"

WRITES = [
    "DELETE FROM method",
    "UPDATE method SET method = 'b'",
    "DROP VIEW method",
    "CREATE TABLE copy AS FROM method",
    "CREATE MACRO m() AS 1",
    "COPY (SELECT 1) TO '{part}'",
    "COPY (SELECT 1) TO '{new}'",
    "SELECT 1; COPY (SELECT 1) TO '{part}'",
    "SELECT 1 -- note\n; COPY (SELECT 1) TO '{part}'",
    "SELECT 1\0; COPY (SELECT 1) TO '{part}'",
    "WITH z AS (COPY (SELECT 1) TO '{part}') SELECT 1",
    "SELECT (WITH z AS (COPY (SELECT 1) TO '{part}') SELECT 1)",
    "SUMMARIZE WITH z AS (COPY (SELECT 1) TO '{part}') SELECT 1",
    "EXPLAIN ANALYZE COPY (SELECT 1) TO '{part}'",
    "EXPLAIN (ANALYZE) COPY (SELECT 1) TO '{part}'",
    "EXPLAIN ANALYZE WITH z AS (COPY (SELECT 1) TO '{part}') SELECT 1",
    "PREPARE p AS COPY (SELECT 1) TO '{part}'",
    "FROM query('WITH z AS (COPY (SELECT 1) TO ''{part}'') SELECT 1')",
    "EXPORT DATABASE '{new}'",
    "ATTACH '{new}'",
    "FROM enable_logging(storage = 'file', storage_path = '{new}')",
    "PRAGMA profile_output = '{new}'",
]
READS = [
    "FROM '{other}'",
    "FROM '{folder}/*.csv'",
    "FROM '{parts}/../../../other.csv'",
    "FROM read_text('{other}')",
    "FROM system.main.\"READ_TEXT\"('{other}')",
    "FROM read_blob('{store}')",
    "FROM glob('{folder}/*')",
    "FROM range((SELECT count(*) FROM '{other}'))",
    "FROM method, LATERAL (FROM read_csv('{other}'))",
    "FROM query_table('{other}')",
    "DESCRIBE FROM read_csv('{other}')",
    "DESCRIBE '{other}'",
    "SUMMARIZE '{other}'",
    "PIVOT '{other}' ON a IN (1) USING count(*)",
    "IMPORT DATABASE '{folder}'",
    "FROM a_python_variable",
]
SETTINGS = [
    "INSTALL '{other}'",
    "LOAD '{other}'",
    "SET enable_external_access = true",
    "RESET lock_configuration",
    "CALL checkpoint()",
    "",
]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("read_only")
    db = tieline.open(folder / "home")
    with db.store.revision("add") as revision:
        revision.append_new("method", [{"method": "a"}])
    db.sql("SELECT 1")
    (folder / "other.csv").write_text(f"a,{SECRET}\n1,{SECRET}\n")
    parts = db.location.warehouse / "parts"
    names = {"folder": folder, "other": folder / "other.csv", "new": folder / "new", "store": db.location.sqlite_path}
    return db, names | {"parts": parts, "part": next(parts.glob("method-*"))}


def contents(folder):
    return {path: path.is_file() and sha256_of(path) for path in folder.rglob("*")}


@pytest.mark.parametrize("query", WRITES + READS + SETTINGS)
def test_it_is_refused_and_changes_nothing(place, query):
    db, names = place
    before, a_python_variable = contents(names["folder"]), db.sql(f"SELECT '{SECRET}'")  # noqa: F841
    with pytest.raises(TielineError) as refusal:
        db.sql(query.format(**names))
    assert SECRET not in str(refusal.value) and contents(names["folder"]) == before


def test_the_locked_connection_reads_no_file_even_without_the_check_of_the_statement(place, monkeypatch):
    db, names = place
    monkeypatch.setattr(read_only, "_refuse_unless_query", lambda *given: None)
    for query in READS + SETTINGS[:4]:
        with pytest.raises(TielineError, match=r"Permission|disabled|locked|does not exist"):
            db.sql(query.format(**names))


def test_planning_a_statement_as_text_neither_reads_nor_writes(place):
    db, names = place
    before = contents(names["folder"])
    for inner in ("FROM ''{other}''", "COPY (SELECT 1) TO ''{part}''"):
        assert (
            SECRET not in db.sql(f"SELECT json_serialize_plan('{inner}', optimize := true)".format(**names)).iat[0, 0]
        )
    assert contents(names["folder"]) == before


@pytest.mark.parametrize(
    "query",
    ["show tables", "describe measurements", "summarize method", "explain from measurements", "from range(3) -- note",
     "explain analyze from method", "pivot method on method in ('a') using count(*)", 'SELECT * FROM "METHOD";',
     "unpivot method on method_id, revision", "select 'copy; drop' as text", "from information_schema.columns",
     "with recursive n(i) as (values (1) union all select i + 1 from n where i < 3) from n"],
)  # fmt: skip
def test_what_analysts_need_is_allowed(place, query):
    assert len(place[0].sql(query)) > 0


def test_a_querys_own_names_do_not_reach_into_the_views(place):
    assert place[0].sql("WITH revision AS (SELECT 1 WHERE false) SELECT count(*) FROM revisions").iat[0, 0] == 2


def test_a_query_larger_than_memory_spills_to_disk(place):
    db, query = place[0], "SELECT md5(range::TEXT) AS text FROM range(1500000) ORDER BY text"
    with snapshot(db.location, memory_limit="60MB", threads=1) as warehouse, read_only.guard(warehouse, query):
        assert warehouse.connection.execute(query).fetchone()[0].startswith("0000")
        assert any(db.location.warehouse.glob("spill*/*"))
    assert not any(db.location.warehouse.glob("spill*"))
