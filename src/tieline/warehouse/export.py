"""Writing a bundle for collaborators: one revision, whole or chosen by SQL."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from tieline import progress
from tieline.errors import TielineError
from tieline.schema.files import FileStore, sha256_of
from tieline.schema.location import SCHEMA_VERSION, Location
from tieline.schema.store import Store
from tieline.schema.tables import TABLES
from tieline.schema.views import describe_view_column
from tieline.warehouse import restriction
from tieline.warehouse.bundle import FORMAT, README, TABLES_FOLDER, writing
from tieline.warehouse.bundle.describing import write_description
from tieline.warehouse.bundle.placing import Place, descriptor_in
from tieline.warehouse.bundle.writing import ROWS_PER_GROUP, Resource
from tieline.warehouse.read_only import guard
from tieline.warehouse.snapshot import Snapshot, literal, snapshot

# They are about the store and its people, or hold values that have been retired.
_PRIVATE_VIEWS = ("revisions", "exports", "identifications", "provenance")
_TABLE_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")


class Bundle(NamedTuple):
    folder: Path
    revision: int
    rows: dict[str, int]
    left_out: dict[str, int]
    """Counts of the restricted sources, measurements, molecules and results that are not in it."""
    restricted_sources: list[str]
    """Their names, whether left out or included. A bundle that leaves them out does not name them."""


class _Request(NamedTuple):
    revision: int
    token: str
    restricted: dict[int, str]
    include_restricted: bool
    include_originals: bool
    queries: dict[str, str] | None
    formats: list[str]


def export(
    location: Location,
    folder: Path,
    include_restricted: bool = False,
    as_of: int | str | date | None = None,
    *,
    queries: Mapping[str, str] | None = None,
    formats: Sequence[str] = (),
    include_originals: bool = False,
) -> Bundle:
    """The bundle is written beside `folder` and then takes its place, unless the folder has it already.

    `queries` has a SELECT for each table to write, in place of the whole store. `formats` are besides Parquet.
    """
    check_options(queries, formats, include_originals)
    folder, store = folder.expanduser().resolve(), Store(location)
    with snapshot(location, as_of) as warehouse:
        # Recording an export changes nothing that a bundle holds, so those revisions are passed over.
        last_change = "SELECT revision, token FROM revision ANTI JOIN bundle USING (revision) ORDER BY 1 DESC LIMIT 1"
        [(number, token)] = warehouse.execute(last_change).fetchall()
    # A source that was restricted later is restricted in earlier revisions too.
    with snapshot(location) as warehouse:
        restricted = restriction.restricted_sources(warehouse)
    chosen, copies = None if queries is None else dict(queries), sorted(set(formats) - {"parquet"})
    request = _Request(number, token, restricted, include_restricted, include_originals, chosen, copies)
    place = Place(folder, location.warehouse / "export.lock")
    place.prepare()
    with snapshot(location, number) as warehouse:
        digest = hashlib.sha256(repr((request, FORMAT, version("tieline"), warehouse.views)).encode()).hexdigest()
        descriptor = descriptor_in(folder)
        if not (descriptor and descriptor["tieline"].get("digest") == digest and _is_intact(folder, descriptor)):
            with place.replacing() as new:
                _write(warehouse, store.files, new, request, digest)
                descriptor = descriptor_in(new)
    assert descriptor
    _record(store, folder, number, include_restricted)
    rows = {r["name"]: r["rows"] for r in descriptor["resources"] if "rows" in r and "/" not in r["path"]}
    return Bundle(folder, number, rows, descriptor["tieline"]["left_out_as_restricted"], sorted(restricted.values()))


def check_options(queries: Mapping[str, str] | None, formats: Sequence[str], include_originals: bool = False) -> None:
    if unknown := set(formats) - set(writing.MEDIA_TYPES):
        raise TielineError(f"a bundle's formats are {', '.join(writing.MEDIA_TYPES)}, not {unknown.pop()!r}")
    if queries is not None and not queries:
        raise TielineError("give at least one query, or leave the option out for the whole store")
    if queries and include_originals:
        raise TielineError("the original files go only with the whole store, not with tables chosen by SQL")
    for name in queries or ():
        if not _TABLE_NAME.fullmatch(name):
            raise TielineError(f"{name!r} cannot name a table: use up to 63 lower-case letters, digits and underscores")


def _is_intact(folder: Path, descriptor: Mapping[str, Any]) -> bool:
    with suppress(OSError, KeyError):
        is_whole = all(f"sha256:{sha256_of(folder / r['path'])}" == r["hash"] for r in descriptor["resources"])
        return is_whole and (folder / README).exists()
    return False


def _write(warehouse: Snapshot, files: FileStore, folder: Path, request: _Request, digest: str) -> None:
    restriction.hide_private(warehouse)
    left_out = {} if request.include_restricted else restriction.hide_restricted(warehouse, request.restricted)
    facts: dict[str, Any] = {
        "bundle_format": FORMAT,
        "release": version("tieline"),
        "schema_version": SCHEMA_VERSION,
        "revision": warehouse.revision,
        "is_whole": request.queries is None,
        "is_restricted": request.include_restricted and bool(request.restricted),
        "left_out_as_restricted": left_out,
        "digest": digest,
    }
    others: list[Resource] = []
    with progress.bar("Writing tables") as report:
        if request.queries:
            tables = _write_chosen(warehouse, folder, request.queries, request.restricted if left_out else {})
        else:
            others, is_complete = _write_files(warehouse, files, folder, request.include_originals)
            facts["digest"] = digest if is_complete else None
            tables, views = [], [name for name in warehouse.views if name not in _PRIVATE_VIEWS]
            for done, name in enumerate(views):
                report(done / len(views))
                tables.append(_write_view(warehouse, folder, name))
            others += filter(None, (_write_table(warehouse, folder, name) for name in TABLES))
    for table in tables if "xlsx" in request.formats else ():
        writing.refuse_if_too_large_for_xlsx(table)
    for format in request.formats:
        with progress.bar(f"Writing {format}") as report:
            for done, table in enumerate(tables):
                report(done / len(tables))
                others.append(writing.write_copy(folder, table, format))
    write_description(warehouse, folder, tables, others, facts)


def _write_query(
    warehouse: Snapshot, folder: Path, path: str, query: str, row_is: str, descriptions: Mapping[str, str]
) -> Resource:
    constants = dict(warehouse.execute("SELECT property, unit FROM property WHERE is_constant").fetchall())
    batches = warehouse.execute(query).to_arrow_reader(ROWS_PER_GROUP)
    schema = writing.described(batches.schema, descriptions, constants)
    return writing.write_parquet(folder, path, schema, batches, row_is, warehouse.revision)


def _descriptions(warehouse: Snapshot, name: str) -> dict[str, str]:
    view = warehouse.views[name]
    return {column: describe_view_column(name, view, column) for column in warehouse.execute(f"FROM {name}").columns}


def _write_view(warehouse: Snapshot, folder: Path, name: str) -> Resource:
    query, row_is = f"SELECT * FROM {name} ORDER BY ALL", warehouse.views[name].row_is
    return _write_query(warehouse, folder, f"{name}.parquet", query, row_is, _descriptions(warehouse, name))


def _write_table(warehouse: Snapshot, folder: Path, name: str) -> Resource | None:
    if not warehouse.files[name] or not warehouse.execute(f"FROM {name} LIMIT 1").fetchall():
        return None
    table = TABLES[name]
    query = f"SELECT * FROM {name} ORDER BY {', '.join(table.primary_key.columns.keys())}"
    descriptions = {column.name: str(column.comment) for column in table.columns}
    return _write_query(warehouse, folder, f"{TABLES_FOLDER}/{name}.parquet", query, str(table.comment), descriptions)


def _write_chosen(
    warehouse: Snapshot, folder: Path, queries: Mapping[str, str], secret: Mapping[int, str]
) -> list[Resource]:
    tables = []
    with guard(warehouse, *queries.values()):
        for name, query in queries.items():
            # A column that keeps the name that it has in a view is taken to keep its meaning.
            words, descriptions = set(re.findall(r"\w+", query.lower())), {}
            for view in reversed(warehouse.views):
                descriptions |= _descriptions(warehouse, view) if view in words else {}
            table = _write_query(warehouse, folder, f"{name}.parquet", query, "One row of a query", descriptions)
            is_safe = not any(literal(source)[1:-1].lower() in query.lower() for source in secret.values())
            tables.append(table | {"query": query} if is_safe else table)
    return tables


def _write_files(
    warehouse: Snapshot, files: FileStore, folder: Path, include_originals: bool
) -> tuple[list[Resource], bool]:
    """Also returns whether all were found. An analyst may have the database without its files."""
    wanted = warehouse.execute(
        f"""SELECT sha256, min(label) FROM (
            SELECT sha256, file_name || ' of ' || model || ':' || version AS label
            FROM model_file JOIN model_version USING (model_version_id)
            UNION ALL SELECT sha256, file_name FROM load WHERE {include_originals} AND sha256 <> '')
        GROUP BY 1 ORDER BY 1"""
    ).fetchall()
    found = [writing.write_kept_file(folder, files, sha256, label) for sha256, label in wanted if sha256 in files]
    if len(found) < len(wanted):
        progress.say(
            f"{len(wanted) - len(found):,} model or original files are not in this data folder, and so not in the "
            "bundle. Use the data folder or the TIELINE_FILES that wrote them"
        )
    return found, len(found) == len(wanted)


def _record(store: Store, folder: Path, number: int, includes_restricted: bool) -> None:
    place = str(folder).encode(errors="replace").decode()
    with snapshot(store.location) as warehouse:
        query = "SELECT exported_revision, includes_restricted FROM bundle WHERE folder = ? ORDER BY export_id DESC"
        if warehouse.execute(query, [place]).fetchall()[:1] == [(number, includes_restricted)]:
            return
    row = {"exported_revision": number, "folder": place, "includes_restricted": includes_restricted}
    try:
        with store.revision(f"export revision {number} to {place}") as revision:
            revision.append_new("bundle", [row])
    except TielineError as error:  # An analyst may have the right to read only.
        progress.say(f"The bundle is written, but `tieline why` will not know of it: {error}")
