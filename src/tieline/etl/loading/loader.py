"""One file, one transaction."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import sqlalchemy as sa

from tieline import progress
from tieline.errors import ReadError
from tieline.etl.batch import Source
from tieline.etl.loading.duplicates import repeated_in_file
from tieline.etl.loading.settings import LoadSettings
from tieline.etl.loading.staging import Staging
from tieline.etl.loading.subjects import Subjects
from tieline.etl.loading.writing import LoadWriter
from tieline.etl.quality import expectations
from tieline.etl.readers.base import InputFile, Reader
from tieline.schema.files import sha256_of
from tieline.schema.store import Store
from tieline.schema.tables import provenance
from tieline.warehouse.publish import scratch_folder, spooled_revision


@dataclass(frozen=True)
class Outcome:
    file: str
    status: Literal["loaded", "unchanged", "previewed", "skipped", "failed"]
    message: str | None = None
    load_id: int | None = None
    reader: str | None = None
    source: str | None = None
    rows_read: int = 0
    rows_loaded: int = 0
    rows_duplicate: int = 0
    rows_rejected: int = 0
    values_loaded: int = 0
    superseded: tuple[int, ...] = ()
    understood: tuple[tuple[str, str], ...] = ()
    ignored: tuple[tuple[str, str], ...] = ()
    rejection_reasons: tuple[tuple[str, int], ...] = ()
    """Why rows and cells were rejected, with counts, commonest first."""


def load_file(store: Store, file: InputFile, reader: Reader, settings: LoadSettings) -> Outcome:
    """Raises ReadError, with the store unchanged, if the file cannot be loaded."""
    sha256 = sha256_of(file.path)
    if not settings.dry_run and store.exists():
        with store.reading() as connection:
            if same := _same_load(connection, sha256, reader, settings):
                return _outcome(file, "unchanged", same)
    if not settings.dry_run:
        expectations.start()
    options = replace(settings.options, properties=store.properties())
    with scratch_folder(store.location.warehouse) as folder:
        staging = Staging(folder, Subjects(store), options)
        with progress.bar(f"Reading {file.name}") as report:
            for batch in reader.read(file, options):
                staging.add(batch)
                if batch.progress is not None:
                    report(batch.progress)
        details: dict[str, Any] = {
            "understood": tuple(staging.understood),
            "ignored": tuple(staging.ignored),
            "rejection_reasons": tuple(staging.reasons.most_common()),
        }
        if settings.dry_run:
            usable, read = staging.count_usable_lines(), staging.count_lines()
            counts = {"rows_read": read, "rows_loaded": usable, "rows_rejected": read - usable}
            details |= counts | {"values_loaded": staging.value_count, "reader": reader.name}
            return Outcome(file.name, "previewed", **details)
        _refuse_if_unfit(staging, settings)
        with progress.bar(f"Storing {file.name}") as report:
            return replace(_store(store, file, sha256, reader, settings, staging, report), **details)


def _refuse_if_unfit(staging: Staging, settings: LoadSettings) -> None:
    if staging.row_count == 0:
        raise ReadError("it has no rows of data")
    if staging.reasons and settings.strict:
        reason, _ = staging.reasons.most_common(1)[0]
        raise ReadError(f"--strict refuses it for its rejected rows or cells, such as: {reason}")


def _store(
    store: Store, file: InputFile, sha256: str, reader: Reader, settings: LoadSettings, staging: Staging, report: Any
) -> Outcome:
    repeated = repeated_in_file(staging)
    with spooled_revision(store, f"load {file.name}") as revision:
        # Another process may have loaded it while this one was reading.
        if same := _same_load(revision.connection, sha256, reader, settings):
            return _outcome(file, "unchanged", same)
        replaced = _replaced_loads(revision.connection, settings.replaces) if settings.replaces else []
        if settings.rereads:
            replaced = _live_loads(revision.connection, provenance.load.c.load_id == settings.rereads)
        stated = staging.source or Source(file.name.rpartition("/")[2])
        name = settings.source or (replaced[0].source if replaced else stated.name)
        replaced += [
            load for load in _loads_of_file(revision.connection, sha256, settings, name) if load not in replaced
        ]
        superseded = [load.load_id for load in replaced]
        if superseded and staging.count_usable_lines() == 0:
            reason, _ = staging.reasons.most_common(1)[0]
            raise ReadError(f"none of its rows can be loaded ({reason}), so it does not replace the earlier load")
        source = {
            "source": name,
            "citation": settings.citation or stated.citation,
            "licence": settings.licence or stated.licence,
        }
        source_ids, is_new_source = revision.find_or_add("source", "source", [source])
        writer = LoadWriter(revision, staging, repeated)
        if superseded or not is_new_source:
            writer.compare_with_store(store.location, source_ids[name], superseded)
        store.files.keep_file(file.path, sha256)
        load = {
            "source_id": source_ids[name],
            "file_name": file.name,
            "sha256": sha256,
            "reader": reader.name,
            "reader_version": reader.version,
            "options": json.dumps(settings.recorded(), sort_keys=True, ensure_ascii=False),
            "is_restricted": settings.restricted or any(load.is_restricted for load in replaced),
        }
        (written,) = _live_loads(
            revision.connection, provenance.load.c.load_id == writer.write(load, superseded, report)
        )
        is_edition = len(_live_loads(revision.connection, provenance.load.c.file_name == file.name)) > 1
        hint = (
            f"an earlier file of this name stands too. If this one corrects it, load it with --replaces {file.name!r}"
        )
        return replace(
            _outcome(file, "loaded", written),
            message=hint if is_edition else None,
            values_loaded=writer.new_value_count,
            superseded=tuple(superseded),
        )


def _live_loads(connection: sa.Connection, condition: Any) -> list[Any]:
    load, source = provenance.load, provenance.source
    is_superseded = sa.exists().where(provenance.supersession.c.load_id == load.c.load_id)
    query = sa.select(load, source.c.source).join_from(load, source, load.c.source_id == source.c.source_id)
    return list(connection.execute(query.where(condition, ~is_superseded).order_by(load.c.load_id)))


def _loads_of_file(connection: sa.Connection, sha256: str, settings: LoadSettings, source: str | None) -> Iterator[Any]:
    """Earlier loads of the same content, unless the user filed them under another source."""
    for load in _live_loads(connection, provenance.load.c.sha256 == sha256):
        if load.source == source or json.loads(load.options).get("source") == settings.source:
            yield load


def _same_load(connection: sa.Connection, sha256: str, reader: Reader, settings: LoadSettings) -> Any:
    wanted, loads = settings.recorded(), _live_loads(connection, provenance.load.c.sha256 == sha256)
    if settings.rereads:
        if settings.rereads not in (load.load_id for load in loads):
            raise ReadError(f"load {settings.rereads} has been replaced meanwhile")
        return None
    for load in loads:
        earlier = json.loads(load.options)
        # Loading a folder again with no options must not undo the mapping that one of its files was given.
        if earlier and not wanted and not settings.replaces:
            return load
        is_same = earlier == wanted
        if is_same and settings.replaces:
            is_same = all(old == load for old in _replaced_loads(connection, settings.replaces))
        if is_same and (load.reader, load.reader_version) == (reader.name, reader.version):
            return load
    return None


def _replaced_loads(connection: sa.Connection, replaces: str) -> list[Any]:
    load = provenance.load.c
    conditions = [provenance.source.c.source == replaces, load.file_name == replaces]
    if replaces.isdecimal() and len(replaces) < 18:
        conditions.append(load.load_id == int(replaces))
    for condition in conditions:
        if loads := _live_loads(connection, condition):
            return loads
    raise ReadError(f"--replaces {replaces}: no source, file name or load id of that name is in the `loads` view")


def _outcome(file: InputFile, status: Literal["loaded", "unchanged"], load: Any) -> Outcome:
    fields = ("load_id", "reader", "source", "rows_read", "rows_loaded", "rows_duplicate", "rows_rejected")
    return Outcome(file.name, status, **{name: getattr(load, name) for name in fields})
