"""Predicting with stored versions, and writing predictions back."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from tieline.chem.claims import Claim
from tieline.chem.identity import Identity
from tieline.chem.properties import Property
from tieline.chem.structure import Structure, connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import Estimate
from tieline.models.kinds import KINDS, model_of
from tieline.models.registry import Version
from tieline.schema import catalogue, subjects
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.schema.tables import models
from tieline.schema.views.fragments import follow_merges, kept
from tieline.warehouse.lookup import identify_in
from tieline.warehouse.snapshot import Snapshot, snapshot

COLUMNS = ("input", "property", "value", "unit", "lower_95", "upper_95", "in_domain", "model", "version", "error",
           "inchikey", "smiles", "temperature_k", "nearest")  # fmt: skip
_VARYING = ("vapor_pressure", "saturated_liquid_density", "enthalpy_of_vaporization")
"""What is predicted at a temperature when no property is named."""


class Request(NamedTuple):
    molecules: pd.DataFrame
    """inchikey, smiles, formula and mass (g/mol)."""
    temperatures: Sequence[float] = ()
    """In K. Not empty if a property depends on temperature."""
    from_structure: bool = False
    """Use no measured constant of the molecule."""


def write_predictions(
    revision: Revision, model_version_id: int, estimates: pd.DataFrame, trained_on: Collection[str]
) -> int:
    """Store the rows that the version lacks: those of `Model.predict`, with system_id and inchikey."""
    columns = models.prediction.c
    identifying = [columns.system_id, columns.property_id, columns.temperature_k]
    names = [column.name for column in identifying]
    stored = revision.connection.execute(sa.select(*identifying).where(columns.model_version_id == model_version_id))
    new = estimates[estimates["error"].isna()].assign(
        model_version_id=model_version_id,
        property_id=lambda rows: rows["property"].map(catalogue.property_ids(revision.connection)),
        temperature_k=lambda rows: rows.get("temperature_k", np.nan),
        in_training=lambda rows: rows["inchikey"].map(connectivity).isin(set(map(connectivity, trained_on))),
    )
    known = pd.DataFrame(stored.all(), columns=names, dtype=float)
    new = new[~pd.concat([known, new[names].astype(float)]).duplicated().to_numpy()[len(known) :]]
    rows = new.filter(["model_version_id", *names, "phase", *Estimate._fields, "in_training"])
    return len(revision.append_new("prediction", pa.Table.from_pandas(rows, preserve_index=False)))


def predicted_systems(warehouse: Snapshot, version: Version) -> pd.Series:
    return warehouse.frame("SELECT system_id FROM prediction WHERE model_version_id = ?", [version.model_version_id])[
        "system_id"
    ]


def trained_on(warehouse: Snapshot, version: Version) -> list[str]:
    """InChIKeys, also of measurements that have since been retired, and of what their molecules were merged into."""
    query = f"""
        SELECT DISTINCT content_key FROM training_row JOIN measurement USING (measurement_id)
        JOIN point USING (point_id) JOIN series s USING (series_id) {follow_merges("system", "s.system_id")}
        JOIN (SELECT system_id AS id, content_key FROM system) ON id = {kept("system", "s.system_id")}
        WHERE model_version_id = ? AND split = 'train'"""
    return [key for (key,) in warehouse.execute(query, [version.model_version_id]).fetchall()]


def choose(
    known: Sequence[Version], model: str | None, properties: Sequence[str], usual: Collection[str]
) -> dict[str, list[Version]]:
    """By property, the versions of the named model, or else the current ones of the preferred model."""
    if model:
        candidates = registry.named(known, model)
    else:
        candidates = [v for name in KINDS if KINDS[name].is_built for v in known if v.model == name and v.is_current]
    by_property: dict[str, list[Version]] = {}
    for version in candidates:
        chosen = by_property.setdefault(version.property, [])
        if not chosen or chosen[0].model == version.model:
            chosen.append(version)
    missing = [key for key in properties if key not in by_property]
    if missing or not by_property:
        wanted = ", ".join(missing) or "anything yet"
        raise TielineError(
            f"{model or 'no model'} {'does not predict' if model else 'in the store predicts'} {wanted}: "
            "see `tieline models list`, and run `tieline build` or `tieline train`"
        )
    return {key: by_property[key] for key in properties or [k for k in by_property if k in usual] or by_property}


def _check_temperatures(temperatures: Sequence[float], chosen: Collection[str], known: Mapping[str, Property]) -> None:
    varying = [key for key in chosen if not known[key].is_constant and "temperature" in known[key].conditions]
    if not all(0 < temperature < np.inf for temperature in temperatures):
        raise TielineError("a temperature is in kelvin, and above zero")
    if varying and not temperatures:
        raise TielineError(f"{varying[0]} depends on temperature: give one with --temperature")
    if temperatures and not varying:
        raise TielineError(f"none of {', '.join(chosen)} depends on temperature: leave --temperature out")


def predict(
    store: Store,
    inputs: Sequence[tuple[str, Claim]],
    properties: Sequence[str],
    model: str | None,
    save: bool,
    temperatures: Sequence[float] = (),
    from_structure: bool = False,
) -> pd.DataFrame:
    """One row per input, property and temperature, in input order. An input that fails keeps its rows."""
    known, temperatures = store.properties(), list(dict.fromkeys(temperatures))
    usual = [key for key, entry in known.items() if entry.is_constant]
    if temperatures:
        # Only the equations of state give the vapour's density, and they know few molecules.
        usual = [*_VARYING, "saturated_vapor_density"] if model else [*_VARYING]
    with snapshot(store.location) as warehouse:
        chosen = choose(registry.versions(warehouse), model, properties, usual)
    _check_temperatures(temperatures, chosen, known)
    identities = identify_in(store, [claim for _, claim in inputs], use_names=True)
    structures = {row: found.structure for row, found in enumerate(identities) if isinstance(found, Identity)}
    molecules = pd.DataFrame(list(structures.values()), list(structures), ["inchikey", "smiles", "formula", "mass"])
    versions = [version for some in chosen.values() for version in some]
    request = Request(molecules, temperatures, from_structure)
    found = [
        model_of(name).predict(store, [v for v in versions if v.model == name], request).assign(model=name)
        for name in {version.model for version in versions}
        if structures
    ]
    errors = pd.Series({row: str(error) for row, error in enumerate(identities) if row not in structures}, dtype=object)
    failed = [
        errors.to_frame("error").assign(property=key, temperature_k=t, model=v.model, version=v.version)
        for key, (v, *_) in chosen.items()
        for t in ([np.nan] if known[key].is_constant else temperatures)
    ]
    table = pd.concat([*found, *failed]).join(molecules)
    if save and structures:
        _save(store, versions, table[table["error"].isna()], structures)
    ranks = (
        pd.Index(temperatures).get_indexer(table["temperature_k"]),
        pd.Index(chosen).get_indexer(table["property"]),
        table.index,
    )
    table = table.assign(
        input=np.array([text for text, _ in inputs], object)[table.index.to_numpy(int)],
        unit=table["property"].map({key: known[key].unit for key in chosen}),
    ).iloc[np.lexsort(ranks)]
    types = dict.fromkeys(("error", "inchikey", "smiles", "nearest"), "str") | {
        "in_domain": "boolean",
        "version": "Int64",
    }
    return table.reset_index(drop=True).reindex(columns=COLUMNS).astype(types)


def _save(store: Store, versions: Sequence[Version], table: pd.DataFrame, structures: Mapping[int, Structure]) -> None:
    used = set(zip(table["model"], table["version"], strict=True))
    versions = [version for version in versions if (version.model, version.version) in used]
    with snapshot(store.location) as warehouse:
        by_id = {version.model_version_id: version for version in versions}
        trained = {id_: trained_on(warehouse, version) for id_, version in by_id.items()}
    with store.revision("save predictions") as revision:
        ids = subjects.add_molecules(revision, structures.values())
        system_ids = subjects.add_systems(revision, [[structure.inchikey] for structure in structures.values()], ids)
        table = table.join(pd.Series(system_ids, list(structures), name="system_id"))
        for v in versions:
            rows = table[
                (table["model"] == v.model) & (table["version"] == v.version) & (table["property"] == v.property)
            ]
            write_predictions(revision, v.model_version_id, rows, trained[v.model_version_id])
