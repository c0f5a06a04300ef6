"""A bundle for collaborators: one revision of the views as Parquet, which opens without tieline."""

import json
import os
import shutil
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tieline import progress
from tieline.errors import TielineError
from tieline.schema.files import sha256_of
from tieline.schema.location import Location
from tieline.schema.store import Store
from tieline.warehouse import dictionary
from tieline.warehouse.restriction import hide_private, hide_restricted
from tieline.warehouse.snapshot import Snapshot, snapshot

BUNDLE_FORMAT = 1

_DESCRIPTOR = "datapackage.json"
# They hold login names, local paths, what restricted files call things, and values that have been retired.
_PRIVATE_VIEWS = ("revisions", "exports", "identifications", "provenance")
_FIELD_TYPES = {"BIGINT": "integer", "DOUBLE": "number", "BOOLEAN": "boolean", "TIMESTAMP": "datetime"}
_README = """# Property data exported from tieline

Revision {revision} of the store. Each Parquet file is one table; values are in SI units. To open one:

    pandas.read_parquet("best_values.parquet")
    duckdb.sql("SELECT * FROM 'molecule_properties.parquet'")

Start with `molecule_properties`. `sources.parquet` and `{descriptor}` have the citation and licence of
each source: please cite those that you use. `{descriptor}` also has each file's SHA-256.
{left_out}
"""


class Bundle(NamedTuple):
    folder: Path
    revision: int
    rows: dict[str, int]
    left_out: dict[str, int]
    """Counts of the restricted sources, measurements and molecules that are not in it."""


def export(
    location: Location, folder: Path, include_restricted: bool = False, as_of: int | str | date | None = None
) -> Bundle:
    """The bundle is written beside `folder` and then takes its place. Only an earlier bundle is ever replaced.

    The store records the export, unless the folder had the same data already.
    """
    folder = folder.expanduser().resolve()
    _refuse_foreign_files(folder)
    partial = folder.with_name(f".{folder.name}.partial-{os.urandom(4).hex()}")
    try:
        with snapshot(location, _last_change(location, as_of)) as warehouse:
            partial.mkdir(parents=True)
            hide_private(warehouse)
            left_out = {} if include_restricted else hide_restricted(warehouse)
            left_out = left_out if any(left_out.values()) else {}
            resources = [
                _write_view(warehouse, name, partial) for name in warehouse.views if name not in _PRIVATE_VIEWS
            ]
            _write_description(warehouse, partial, resources, left_out)
        _move_into_place(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    _record(location, folder, warehouse.revision, include_restricted)
    return Bundle(folder, warehouse.revision, {r["name"]: r["rows"] for r in resources}, left_out)


def _last_change(location: Location, as_of: int | str | date | None) -> int:
    """Recording an export changes nothing that a bundle holds, so those revisions are passed over."""
    with snapshot(location, as_of) as warehouse:
        [(number,)] = warehouse.execute(
            "SELECT max(revision) FROM revision ANTI JOIN bundle USING (revision)"
        ).fetchall()
    return int(number)


def _record(location: Location, folder: Path, number: int, includes_restricted: bool) -> None:
    place = str(folder).encode(errors="replace").decode()
    with snapshot(location) as warehouse:
        query = "SELECT exported_revision, includes_restricted FROM bundle WHERE folder = ? ORDER BY export_id DESC"
        if warehouse.execute(query, [place]).fetchall()[:1] == [(number, includes_restricted)]:
            return
    row = {"exported_revision": number, "folder": place, "includes_restricted": includes_restricted}
    try:
        with Store(location).revision(f"export revision {number} to {place}") as revision:
            revision.append_new("bundle", [row])
    except TielineError as error:  # An analyst may have the right to read only.
        progress.say(f"The bundle is written, but `tieline why` will not know of it: {error}")


def _refuse_foreign_files(folder: Path) -> None:
    if not folder.exists():
        return
    try:
        descriptor = json.loads((folder / _DESCRIPTOR).read_bytes())
        ours = {_DESCRIPTOR, "README.md", *(r["path"] for r in descriptor["resources"] if descriptor["tieline"])}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if not folder.is_dir() or {path.name for path in folder.iterdir()} - ours - {".DS_Store"}:
        raise TielineError(f"{folder} holds files that are not from an earlier export: name a new or empty folder")


def _move_into_place(partial: Path, folder: Path) -> None:
    if folder == Path.cwd() or folder.is_mount():
        # Swapping the folder itself would strand the user's shell. The descriptor, with its checksums, goes last.
        for path in sorted(partial.iterdir(), key=lambda path: path.name == _DESCRIPTOR):
            shutil.move(path, folder / path.name)
        return
    old = partial.with_name(f"{partial.name}-old")
    if folder.exists():
        folder.rename(old)
    partial.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


def _write_view(warehouse: Snapshot, name: str, folder: Path) -> dict[str, Any]:
    entries, row_is = dictionary.columns_of(warehouse, name), warehouse.views[name].row_is
    batches = warehouse.execute(f"SELECT * FROM {name} ORDER BY ALL").to_arrow_reader(250_000)
    fields = [
        field.with_metadata({"description": e.description}) for field, e in zip(batches.schema, entries, strict=True)
    ]
    schema = pa.schema(fields, {"description": row_is, "tieline_revision": str(warehouse.revision)})
    path, rows = folder / f"{name}.parquet", 0
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    described = [
        {"name": e.column, "type": _FIELD_TYPES.get(e.type, "string"), "description": e.description} for e in entries
    ]
    return {
        "name": name,
        "path": path.name,
        "format": "parquet",
        "description": row_is,
        "rows": rows,
        "bytes": path.stat().st_size,
        "hash": f"sha256:{sha256_of(path)}",
        "schema": {"fields": described},
    }


def _write_description(warehouse: Snapshot, folder: Path, resources: list[Any], left_out: dict[str, int]) -> None:
    sources = warehouse.arrow("SELECT source AS title, citation, licence FROM sources ORDER BY 1").to_pylist()
    descriptor = {
        "name": "tieline-export",
        "tieline": {
            "bundle_format": BUNDLE_FORMAT,
            "release": version("tieline"),
            "revision": warehouse.revision,
            "left_out_as_restricted": left_out,
        },
        "sources": sources,
        "resources": resources,
    }
    (folder / _DESCRIPTOR).write_text(json.dumps(descriptor, indent=1, ensure_ascii=False), "utf-8")
    notice = f"\nLeft out as restricted: {describe_left_out(left_out)}.\n" if left_out else ""
    introduction = _README.format(revision=warehouse.revision, descriptor=_DESCRIPTOR, left_out=notice)
    described = dictionary.as_markdown(warehouse, (resource["name"] for resource in resources))
    (folder / "README.md").write_text(introduction + described, "utf-8")


def describe_left_out(left_out: dict[str, int]) -> str:
    counts = ", ".join(
        f"{count:,} {kind.removesuffix('s') if count == 1 else kind}" for kind, count in left_out.items()
    )
    return f"{counts}, and the recommended values that rest on them"
