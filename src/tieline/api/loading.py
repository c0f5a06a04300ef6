"""The part of the Python API that brings data in."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tieline.api.base import Base, PathLike, several
from tieline.errors import TielineError

if TYPE_CHECKING:
    from tieline.etl.loading.loader import Outcome
    from tieline.flows.build import BuildSummary


class IngestError(TielineError):
    """Some files could not be loaded. The others were; `outcomes` has a row for each."""

    def __init__(self, outcomes: pd.DataFrame) -> None:
        failed = outcomes[outcomes["status"] == "failed"]
        super().__init__("\n".join(failed["file"] + ": " + failed["message"]))
        self.outcomes = outcomes


class Loading(Base):
    def build(self) -> "BuildSummary":
        """Load the packaged data, check, train, export and report, as a Prefect flow. Only what is stale is redone."""
        from tieline.flows.runtime import flows_on

        self.store.exists()  # A bad URL fails here, before Prefect's slow start.
        with flows_on(self.location):
            from tieline.flows.build import build_flow

            return build_flow()

    def ingest(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        save_map: PathLike | None = None,
        on_file: Callable[["Outcome"], None] = lambda outcome: None,
        **options: Any,
    ) -> pd.DataFrame:
        """Load files, folders, archives or URLs, and return a row per file.

        The options are those of `tieline ingest`: source, citation, licence, origin, molecule, temperature (K),
        pressure (Pa), reference_state, map (a dictionary), map_file, restricted, replaces, strict and dry_run.
        If a file cannot be loaded, the others are, and then IngestError is raised.
        """
        from tieline.etl.ingest import ingest, save_mapping
        from tieline.etl.loading.loader import Outcome
        from tieline.etl.loading.settings import load_settings

        settings, paths = load_settings(**options), several(paths)
        outcomes = ingest(self.store, paths, settings, on_file)
        table = pd.DataFrame(map(asdict, outcomes), columns=[field.name for field in fields(Outcome)])
        if (table["status"] == "failed").any():
            raise IngestError(table)
        if save_map:
            save_mapping(self.store, paths, settings, Path(save_map))
        return table

    def changes_of(self, load_id: int) -> pd.DataFrame:
        """The values that a load added, changed or removed, against the loads that it replaced."""
        from tieline.warehouse.changes import changes_of_load

        return changes_of_load(self.location, int(load_id))
