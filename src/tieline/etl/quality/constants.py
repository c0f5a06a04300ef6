"""The measured constants that checks and recommendations work on."""

from collections.abc import Collection

import pandas as pd

from tieline.etl.quality.scope import Scope
from tieline.warehouse.snapshot import Snapshot


def measured_constants(warehouse: Snapshot, scope: Scope, ignored_rules: Collection[str] = ()) -> pd.DataFrame:
    """Exact experimental and reference values of pure molecules that are accepted, or would be but for these rules."""
    return warehouse.frame(
        f"""SELECT measurement_id, system_id, inchikey, smiles, formula, molar_mass_g_mol, property, value, uncertainty,
            unit, origin, source, is_reviewed
        FROM measurements JOIN molecule USING (inchikey)
        WHERE property IN (SELECT property FROM property WHERE is_constant) AND qualifier IS NULL AND solvent_id IS NULL
            AND origin IN ('experimental', 'reference') AND {scope.has_system}
            AND (status = 'accepted' OR status = 'suspect' AND measurement_id NOT IN (
                SELECT measurement_id FROM flag ANTI JOIN flag_clearance USING (flag_id)
                WHERE severity = 'suspect' AND NOT list_contains(?::TEXT[], rule)))
        ORDER BY measurement_id""",
        [list(ignored_rules)],
        scope=scope.table,
    )
