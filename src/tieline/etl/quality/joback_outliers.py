"""The GCGP paper's outlier rule, as flags."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tieline.etl.quality.findings import Finding
from tieline.models.gcgp import outliers
from tieline.models.gcgp.model import PROPERTIES, JobackFeatures
from tieline.models.training_data import unit_hash

_FOLDS = 10
_FEWEST_MOLECULES = 20


def find(constants: pd.DataFrame) -> Iterator[Finding]:
    constants = constants[constants["property"].isin(PROPERTIES)]
    codes, smiles = pd.factorize(constants["smiles"])
    features = JobackFeatures.of(list(smiles)).take(codes)
    for key in PROPERTIES:
        values = constants.assign(joback=features.inputs(key)[:, 0])
        values = values[(values["property"] == key) & values["joback"].notna()]
        if values["joback"].nunique() < _FEWEST_MOLECULES:
            continue
        estimates, measured = values["joback"].to_numpy(), values["value"].to_numpy()
        expected = outliers.trend(key, estimates, measured, (unit_hash(values["inchikey"], 0) * _FOLDS).astype(int))
        for index in np.flatnonzero(outliers.is_outlier(estimates, measured, expected)):
            row = values.iloc[index]
            message = (
                f"{row['value']:.6g} {row['unit']} is far from the trend against Joback's estimate "
                f"({row['joback']:.4g} {row['unit']}): either the value or the estimate is wrong"
            )
            # On the paper's own data, Joback is at fault for half of these.
            yield Finding(int(row["measurement_id"]), "joback_outlier", "warning", message)
