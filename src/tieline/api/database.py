"""The Python API: a method for each command. Each imports only what it needs."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tieline.api.curation import Curation
from tieline.chem.claims import Claim
from tieline.errors import IdentityError, TielineError
from tieline.schema.location import Location
from tieline.warehouse.read_only import read_only
from tieline.warehouse.snapshot import snapshot

if TYPE_CHECKING:
    from tieline.api.models import Models
    from tieline.etl.loading.loader import Outcome
    from tieline.flows.build import BuildSummary
    from tieline.schema.store import Store
    from tieline.warehouse.export import Bundle
    from tieline.warehouse.profile import Profile

PathLike = str | os.PathLike[str]
AsOf = int | str | date | None


class IngestError(TielineError):
    """Some files could not be loaded. The others were; `outcomes` has a row for each."""

    def __init__(self, outcomes: pd.DataFrame) -> None:
        failed = outcomes[outcomes["status"] == "failed"]
        super().__init__("\n".join(failed["file"] + ": " + failed["message"]))
        self.outcomes = outcomes


def _several(items: Any) -> list[Any]:
    return [] if items is None else [items] if isinstance(items, str | os.PathLike) else list(items)


class Database(Curation):
    """Get one from `tieline.open`. It holds no connection, so it needs no closing. Failures raise TielineError."""

    def __init__(self, location: Location) -> None:
        self.location = location

    def __repr__(self) -> str:
        return f"<tieline database in {self.location}>"

    @cached_property
    def store(self) -> "Store":
        from tieline.schema.store import Store

        return Store(self.location)

    @property
    def models(self) -> "Models":
        """Model versions: `list`, `show`, `diff` and `promote`."""
        from tieline.api.models import Models

        return Models(self.store)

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

        settings, paths = load_settings(**options), _several(paths)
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

    def sql(self, query: str, as_of: AsOf = None) -> pd.DataFrame:
        """Run one read-only query, on the latest revision or as of a revision number or UTC date."""
        with read_only(self.location, query, as_of) as connection:
            return connection.sql(query).df()

    def show(self, molecule: str) -> "Profile":
        """All that is known of a molecule, as a named tuple of DataFrames."""
        from tieline.warehouse.profile import profile

        return profile(self.store, molecule)

    def check(self, *, everything: bool = False) -> pd.DataFrame:
        """Run every rule on what has changed, and update the recommendations. Returns the flags counted by rule."""
        from tieline.etl.quality.check import check_store

        self.store.require()
        check_store(self.store, everything)
        return self.sql("SELECT rule, severity, count(*) AS flags FROM quality_flags GROUP BY ALL ORDER BY ALL")

    def flags(
        self,
        molecule: str | None = None,
        *,
        property: str | None = None,
        rule: str | None = None,
        severity: str | None = None,
        source: str | None = None,
    ) -> pd.DataFrame:
        """The standing flags, each with its value."""
        filters = {"inchikey": molecule and self._inchikey(molecule), "m.property": property, "rule": rule}
        filters = {name: text for name, text in (filters | {"severity": severity, "source": source}).items() if text}
        self._require_properties(_several(property))
        with snapshot(self.location) as warehouse:
            return warehouse.frame(
                f"""SELECT measurement_id, name, m.property, value, unit, source, status, rule, severity, message,
                    inchikey
                FROM measurements m JOIN (SELECT * EXCLUDE (inchikey) FROM quality_flags) USING (measurement_id)
                WHERE {" AND ".join(f"{name} = ?" for name in filters) or "true"} ORDER BY measurement_id, rule""",
                list(filters.values()),
            )

    def train(
        self,
        model: str,
        *,
        property: str | Sequence[str] | None = None,
        source: str | Sequence[str] | None = None,
        seed: int = 0,
        test: PathLike | None = None,
    ) -> pd.DataFrame:
        """Train a new version per property and make it current. Returns each with its held-out scores.

        `test` is a file of molecules to keep out, in place of a random fifth.
        """
        from tieline.models.training import TrainSettings, train

        self._require_properties(_several(property))
        if not 0 <= seed < 2**63:
            raise TielineError("the seed must be a whole number from 0 up")
        kept_out = None if test is None else self._inchikeys_in(Path(test))
        trained = train(self.store, TrainSettings(model, _several(property), _several(source), seed, kept_out))
        versions = self.models.list(model)
        return versions[versions["version"].isin([new.version for new in trained])].reset_index(drop=True)

    def predict(
        self,
        molecules: str | Iterable[str] | None = None,
        *,
        input: PathLike | None = None,
        property: str | Sequence[str] | None = None,
        model: str | None = None,
        save: bool = False,
    ) -> pd.DataFrame:
        """One row per input and property, in input order: always the model's value, even beside a measurement.

        An input that cannot be predicted keeps its rows, with `error` filled. `model` is "gcgp" or "gcgp:3".
        """
        from tieline.models.predictions import predict

        inputs = [(str(text), Claim(identifier=None if pd.isna(text) else str(text))) for text in _several(molecules)]
        if input is not None:
            from tieline.etl.molecule_lists import read_molecule_list

            inputs += read_molecule_list(Path(input))
        elif not inputs:
            raise TielineError("name a molecule, or give a file of them with --input")
        self._require_properties(_several(property))
        return predict(self.store, inputs, _several(property), model, save)

    def export(self, folder: PathLike, *, include_restricted: bool = False, as_of: AsOf = None) -> "Bundle":
        """Write one revision as Parquet files with a description. Restricted sources are left out unless asked for."""
        from tieline.warehouse.export import export

        return export(self.location, Path(folder), include_restricted, as_of)

    def properties(self) -> pd.DataFrame:
        """The property catalogue."""
        rows = [
            (p.key, p.unit, ",".join(p.conditions), p.is_constant, p.description)
            for p in self.store.properties().values()
        ]
        return pd.DataFrame(sorted(rows), columns=["property", "unit", "conditions", "is_constant", "description"])

    def add_property(
        self, key: str, unit: str, *, description: str | None = None, conditions: Sequence[str] = ()
    ) -> None:
        """Add a property in an SI unit. With no conditions (temperature, pressure, phase) it is a constant."""
        from tieline.schema.catalogue import own_property

        self.store.add_property(own_property(key, unit, description, _several(conditions)))

    def _require_properties(self, keys: Sequence[str]) -> None:
        from difflib import get_close_matches

        known = self.store.properties() if keys else {}
        for key in keys:
            if key not in known:
                close = [p.key for p in known.values() if key in p.aliases] or get_close_matches(key, known, 1)
                hint = f"Did you mean {close[0]}?" if close else "See `tieline properties`"
                raise TielineError(f"there is no property {key!r}. {hint}")

    def _inchikey(self, molecule: str) -> str:
        from tieline.warehouse.profile import find_structure

        return find_structure(self.store, molecule).inchikey

    def _inchikeys_in(self, path: Path) -> list[str]:
        from tieline.etl.molecule_lists import read_molecule_list
        from tieline.warehouse.lookup import identify_in

        inchikeys = set()
        for found in identify_in(
            self.store, [claim for text, claim in read_molecule_list(path) if text], use_names=True
        ):
            # Skipping one would let it into training unnoticed.
            if isinstance(found, IdentityError):
                raise TielineError(f"{path.name}: {found}")
            inchikeys.add(found.structure.inchikey)
        return sorted(inchikeys)
