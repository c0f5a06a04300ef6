"""The potential as `train`, `predict` and `models` reach it."""

import json
from collections.abc import Sequence

import pandas as pd

from tieline.errors import TielineError
from tieline.models.potential import scoring
from tieline.models.potential.data import geometry_rows
from tieline.models.potential.evaluation import Potential
from tieline.models.potential.stored import NAME
from tieline.models.potential.training import train, trained_rows
from tieline.models.predictions import Request
from tieline.models.registry import Version
from tieline.schema.store import Store
from tieline.warehouse.snapshot import Snapshot

__all__ = ["compare", "predict", "train"]


def predict(store: Store, versions: Sequence[Version], request: Request) -> pd.DataFrame:
    raise TielineError("a potential predicts for geometries: use `tieline potential evaluate` or `potential modes`")


def compare(store: Store, warehouse: Snapshot, first: Version, second: Version) -> pd.DataFrame:
    """On the molecules of both, at their level of theory, with each set's zero fitted anew for either."""
    one, other = (json.loads(version.settings) for version in (first, second))
    if one["level"] != other["level"]:
        raise TielineError("the versions were trained on different levels of theory")
    if not (molecules := set(one["molecules"]) & set(other["molecules"])):
        raise TielineError("the versions have no molecule in common: see `tieline models list`")
    rows = geometry_rows(warehouse, (), molecules)
    is_seen = rows["measurement_id"].isin(trained_rows(warehouse, first, second))
    is_alike = rows["source"].isin(rows["source"][is_seen]) & rows["method"].isin(rows["method"][is_seen])
    rows = rows[is_alike & ~rows["geometry_id"].isin(rows["geometry_id"][is_seen])]
    if rows.empty:
        raise TielineError("the store has no geometry of their sources that neither version was trained on")
    return pd.DataFrame(
        {"model": NAME, "version": version.version, "property": first.property}
        | scoring.scores_of(scoring.estimates(Potential(version.arrays(store)), rows)).get(first.property, {})
        for version in (first, second)
    )
