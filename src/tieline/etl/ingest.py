"""Loading files, then checking and recommending for the molecules that they touched."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tieline.errors import TielineError
from tieline.etl.inputs import NotLoaded, expand
from tieline.etl.loading.loader import Outcome, load_file
from tieline.etl.loading.settings import LoadSettings, write_map_file
from tieline.etl.readers import table
from tieline.etl.readers.registry import reader_for
from tieline.schema.store import Store
from tieline.warehouse.snapshot import snapshot

_TOUCHED = """
    WITH given AS (SELECT unnest($1::BIGINT[]) AS load_id),
    touched AS (
        SELECT measurement_id FROM retirement SEMI JOIN given USING (load_id)
        UNION ALL SELECT measurement_id FROM measurement JOIN data_column USING (data_column_id)
        SEMI JOIN given USING (load_id))
    SELECT DISTINCT content_key FROM measurement
    SEMI JOIN (SELECT data_column_id FROM data_column JOIN property USING (property_id)
    WHERE is_constant) USING (data_column_id)
    SEMI JOIN touched USING (measurement_id)
    JOIN point USING (point_id) JOIN series USING (series_id) JOIN system USING (system_id) WHERE n_components = 1"""


def load_paths(store: Store, paths: Iterable[str | os.PathLike[str]], settings: LoadSettings) -> Iterator[Outcome]:
    """Each file is one transaction. One that cannot be loaded does not stop the others."""
    has_replaced = False
    for file in expand(paths, store.location.home):
        if isinstance(file, NotLoaded):
            yield Outcome(file.name, "failed" if file.is_failure else "skipped", file.reason)
        elif has_replaced:
            yield Outcome(file.name, "failed", "--replaces takes one file. Load further ones with --source")
        else:
            has_replaced = settings.replaces is not None
            try:
                yield load_file(store, file, reader_for(file), settings)
            except (TielineError, OSError) as error:
                yield Outcome(file.name, "failed", str(error))


def evaluate_loads(store: Store, load_ids: Sequence[int]) -> None:
    """Safe to repeat, so loading a file again finishes what an interruption left."""
    if not load_ids:
        return
    with snapshot(store.location) as warehouse:
        scope = [inchikey for (inchikey,) in warehouse.execute(_TOUCHED, [list(load_ids)]).fetchall()]
    if scope:
        from tieline.etl.quality.check import check
        from tieline.etl.quality.recommend import recommend

        check(store, scope)
        recommend(store, scope)


def ingest(
    store: Store,
    paths: Iterable[str | os.PathLike[str]],
    settings: LoadSettings,
    on_file: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    outcomes = []
    for outcome in load_paths(store, paths, settings):
        on_file(outcome)
        outcomes.append(outcome)
    evaluate_loads(store, [outcome.load_id for outcome in outcomes if outcome.load_id])
    return outcomes


def save_mapping(store: Store, paths: Iterable[str | os.PathLike[str]], settings: LoadSettings, target: Path) -> None:
    """Write how the columns of plain tables were understood, for use with `--map-file`."""
    options = replace(settings.options, properties=store.properties())
    mapping: dict[str, str] = {}
    for file in expand(paths, store.location.home):
        if not isinstance(file, NotLoaded) and reader_for(file) is table.READER:
            mapping |= table.mapping_of(file, options)
    if not mapping:
        raise TielineError("--save-map is for plain tables, and none was given")
    write_map_file(target, mapping)
