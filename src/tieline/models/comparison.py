"""Two versions side by side, on molecules that neither has seen."""

import pandas as pd

from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models.kinds import model_of as family
from tieline.models.metrics import scores
from tieline.models.predictions import estimate_each, trained_on
from tieline.models.registry import Version
from tieline.models.training_data import training_data
from tieline.schema.store import Store
from tieline.warehouse.snapshot import Snapshot


def compare(store: Store, warehouse: Snapshot, first: Version, second: Version) -> pd.DataFrame:
    if first.property != second.property:
        raise TielineError(f"the versions predict different properties: {first.property} and {second.property}")
    seen = {connectivity(key) for version in (first, second) for key in trained_on(warehouse, version)}
    smiles = warehouse.frame("SELECT inchikey, smiles FROM molecule").set_index("inchikey")["smiles"]
    targets = training_data(
        warehouse, first.property, (), [k for k in smiles.index if connectivity(k) not in seen]
    ).targets
    estimates = [
        estimate_each(
            family(v.model), v.arrays(store), family(v.model).features(list(smiles[targets.index])), v.property
        )
        for v in (first, second)
    ]
    is_shared = (estimates[0]["error"].isna() & estimates[1]["error"].isna()).to_numpy()
    if not is_shared.any():
        raise TielineError("the store has no value for a molecule that both versions can treat and neither trained on")
    rows = [
        {"model": v.model, "version": v.version, "property": v.property}
        | scores(targets.to_numpy()[is_shared], frame[is_shared])
        for v, frame in zip((first, second), estimates, strict=True)
    ]
    return pd.DataFrame(rows).astype({"n": int})
