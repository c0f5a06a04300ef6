"""Loading files, then checking and recommending for the molecules that they touched."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tieline.errors import TielineError
from tieline.etl.inputs import NotLoaded, expand
from tieline.etl.loading.loader import Outcome
from tieline.etl.loading.pipeline import load_files
from tieline.etl.loading.settings import LoadSettings, write_map_file
from tieline.etl.quality.check import check_load
from tieline.etl.readers import table
from tieline.etl.readers.registry import reader_for
from tieline.etl.series import join_windows
from tieline.schema.store import Store


def load_paths(store: Store, paths: Iterable[str | os.PathLike[str]], settings: LoadSettings) -> Iterator[Outcome]:
    """Each file is one transaction. One that cannot be loaded does not stop the others."""
    return load_files(store, join_windows(expand(paths, store.location.home)), settings)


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
    if any(outcome.load_id for outcome in outcomes):
        check_load(store)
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
