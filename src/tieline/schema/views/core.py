"""Views of subjects, provenance, data, flags and models."""

from tieline.schema.views.view import View


def _first_claim(kind: str) -> str:
    # A source's claim outranks the directory's, which has no load.
    return f"""(SELECT i.identifier FROM identifier i
        WHERE i.molecule_id = m.molecule_id AND i.kind = '{kind}' AND NOT i.is_disputed
        AND {_NOT_SUPERSEDED.format("i")}
        ORDER BY i.load_id IS NULL, i.identifier_id LIMIT 1)"""


_NOT_SUPERSEDED = "NOT EXISTS (SELECT 1 FROM supersession su WHERE su.load_id = {}.load_id)"
_NOT_RETIRED = "NOT EXISTS (SELECT 1 FROM retirement r WHERE r.measurement_id = m.measurement_id)"
_NOT_CLEARED = "NOT EXISTS (SELECT 1 FROM flag_clearance fc WHERE fc.flag_id = f.flag_id)"
_POINT_AND_COLUMN = """
    JOIN point p ON p.point_id = m.point_id
    JOIN series s ON s.series_id = p.series_id
    JOIN data_column d ON d.data_column_id = m.data_column_id
    JOIN property pr ON pr.property_id = d.property_id
    JOIN load l ON l.load_id = d.load_id
    JOIN source so ON so.source_id = l.source_id
    LEFT JOIN method me ON me.method_id = d.method_id
    LEFT JOIN system sy ON sy.system_id = s.system_id
    LEFT JOIN molecules mo ON mo.molecule_id = sy.molecule_id"""
_PREDICTION_COLUMNS = """model, version, system_id, inchikey, reaction_id, solvent_id, point_id, property, phase,
    component_inchikey, temperature_k, pressure_pa, value, unit, lower_95, upper_95, in_domain, in_training"""

# In an order in which each uses only those before it.
VIEWS = {
    "molecules": View(
        "One molecule",
        f"""SELECT m.molecule_id, m.inchikey, m.smiles, {_first_claim("name")} AS name, {_first_claim("cas")} AS cas,
            m.formula, m.molar_mass_g_mol
        FROM molecule m""",
    ),
    "identifiers": View(
        "One claim that a name or number means a molecule. With no source, it is the directory's",
        f"""SELECT m.inchikey, i.kind, i.identifier, so.source, i.is_disputed
        FROM identifier i
        JOIN molecule m ON m.molecule_id = i.molecule_id
        LEFT JOIN load l ON l.load_id = i.load_id
        LEFT JOIN source so ON so.source_id = l.source_id
        WHERE {_NOT_SUPERSEDED.format("i")}""",
    ),
    "systems": View(
        "One molecule of a pure or mixed system",
        """SELECT sy.system_id, sy.n_components, mo.inchikey, mo.name
        FROM system sy
        JOIN system_component c ON c.system_id = sy.system_id
        JOIN molecules mo ON mo.molecule_id = c.molecule_id""",
    ),
    "solvents": View(
        "One molecule of a pure or mixed solvent",
        """SELECT s.solvent_id, s.system_id, mo.inchikey, mo.name, mo.smiles, c.mole_fraction
        FROM solvent s
        JOIN solvent_component c ON c.solvent_id = s.solvent_id
        JOIN molecules mo ON mo.molecule_id = c.molecule_id""",
    ),
    "reactions": View(
        "One reaction in one direction",
        """SELECT r.reaction_id, r.reaction_smiles, back.reaction_id AS reverse_reaction_id
        FROM reaction r LEFT JOIN reaction back ON back.content_key = r.reverse_key""",
    ),
    "properties": View(
        "One property of the catalogue",
        "SELECT property, unit, description, minimum, maximum, conditions, is_constant FROM property",
    ),
    "sources": View(
        "One publisher of data",
        """SELECT so.source, so.citation, so.licence,
            EXISTS (SELECT 1 FROM load l WHERE l.source_id = so.source_id AND l.is_restricted) AS is_restricted
        FROM source so""",
    ),
    "revisions": View("One committed transaction", "SELECT revision, action, author, created_at FROM revision"),
    "loads": View(
        "One file, read once with one set of options",
        """SELECT l.load_id, l.revision, l.file_name, l.sha256, l.reader, l.rows_read, l.rows_loaded, l.rows_duplicate,
            l.rows_rejected, so.source, l.options, su.superseded_by
        FROM load l
        JOIN source so ON so.source_id = l.source_id
        LEFT JOIN supersession su ON su.load_id = l.load_id""",
    ),
    "rejected_rows": View(
        "One row or cell that could not be loaded, from a load that still stands",
        f"SELECT j.load_id, j.locator, j.raw_text, j.reason FROM rejection j WHERE {_NOT_SUPERSEDED.format('j')}",
    ),
    "measurements": View(
        "One value that a source gave, in SI units. Suspect and rejected values are here too: see status",
        f"""SELECT m.measurement_id, m.point_id, s.system_id, sy.n_components, mo.inchikey, mo.name, s.reaction_id,
            s.solvent_id, pr.property, d.phase, p.temperature_k, p.pressure_pa, m.value, pr.unit, m.uncertainty,
            m.qualifier, d.origin, me.method, so.source, d.load_id,
            d.place || ' ' || CAST(m.row_number AS TEXT) || ', ' || d.heading AS locator, m.raw_text,
            COALESCE(
                (SELECT rv.decision FROM review rv WHERE rv.measurement_id = m.measurement_id
                 ORDER BY rv.review_id DESC LIMIT 1),
                CASE WHEN EXISTS (SELECT 1 FROM flag f WHERE f.measurement_id = m.measurement_id
                                  AND f.severity = 'suspect' AND {_NOT_CLEARED})
                THEN 'suspect' ELSE 'accepted' END) AS status,
            m.value_max, co.inchikey AS component_inchikey, d.reference_state, d.standard_state, p.series_id,
            s.geometry_id
        FROM measurement m {_POINT_AND_COLUMN}
        LEFT JOIN molecule co ON co.molecule_id = m.component_id
        WHERE {_NOT_RETIRED}""",
    ),
    "compositions": View(
        "One molecule's share of one phase at a point of a mixture",
        f"""SELECT c.point_id, c.phase, mo.inchikey, c.mole_fraction, c.concentration_mol_m3
        FROM composition c
        JOIN molecule mo ON mo.molecule_id = c.molecule_id
        WHERE EXISTS (SELECT 1 FROM measurement m WHERE m.point_id = c.point_id AND {_NOT_RETIRED})
            OR NOT EXISTS (SELECT 1 FROM measurement m WHERE m.point_id = c.point_id)""",
    ),
    "curves": View(
        "One sample of a curve, such as a sigma profile",
        f"""SELECT m.curve_id, m.point_id, s.system_id, mo.inchikey, mo.name, s.geometry_id, pr.property,
            p.temperature_k, m.x_name, v.x, m.x_unit, v.value, pr.unit, d.origin, me.method, so.source, d.load_id
        FROM curve m {_POINT_AND_COLUMN}
        JOIN curve_value v ON v.curve_id = m.curve_id
        WHERE {_NOT_SUPERSEDED.format("d")}""",
    ),
    "geometries": View(
        "One atom of a conformer or transition state",
        """SELECT g.geometry_id, mo.inchikey, g.reaction_id, a.position, a.element, a.x_m, a.y_m, a.z_m
        FROM geometry g
        JOIN geometry_atom a ON a.geometry_id = g.geometry_id
        LEFT JOIN molecule mo ON mo.molecule_id = g.molecule_id""",
    ),
    "quality_flags": View(
        "One standing finding of a quality rule",
        f"""SELECT f.measurement_id, mo.inchikey, pr.property, f.rule, f.severity, f.message, f.rule_version, f.flag_id,
            s.system_id
        FROM flag f
        JOIN measurement m ON m.measurement_id = f.measurement_id {_POINT_AND_COLUMN}
        WHERE {_NOT_CLEARED} AND {_NOT_RETIRED}""",
    ),
    "best_values": View(
        "One recommended value per molecule and constant, from experimental or else reference data",
        """SELECT mo.inchikey, mo.name, pr.property, r.value, pr.unit, r.uncertainty, r.origin, r.reason,
            r.recommendation_id
        FROM recommendation r
        JOIN molecules mo ON mo.molecule_id = r.molecule_id
        JOIN property pr ON pr.property_id = r.property_id
        WHERE r.value IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM recommendation later WHERE later.molecule_id = r.molecule_id
            AND later.property_id = r.property_id AND later.recommendation_id > r.recommendation_id)""",
    ),
    "model_versions": View(
        "One version of a model, per property that it predicts",
        """SELECT v.model, v.version, pr.property, v.scope,
            t.model_version_id = COALESCE((
                SELECT po.model_version_id FROM promotion po
                JOIN model_version rival ON rival.model_version_id = po.model_version_id
                WHERE po.property_id = t.property_id AND rival.model = v.model
                    AND COALESCE(rival.scope, '') = COALESCE(v.scope, '')
                ORDER BY po.promotion_id DESC LIMIT 1), 0) AS is_current,
            v.revision, rn.created_at, v.seed, v.settings, v.origins, v.code_version
        FROM model_version v
        JOIN model_target t ON t.model_version_id = v.model_version_id
        JOIN property pr ON pr.property_id = t.property_id
        JOIN revision rn ON rn.revision = v.revision""",
    ),
    "model_metrics": View(
        "One score of a model version",
        """SELECT v.model, v.version, pr.property, mm.split, mm.metric, mm.value
        FROM model_metric mm
        JOIN model_version v ON v.model_version_id = mm.model_version_id
        JOIN property pr ON pr.property_id = mm.property_id""",
    ),
    "training_rows": View(
        "One measurement that a model version was trained or scored on",
        """SELECT v.model, v.version, t.measurement_id, t.split
        FROM training_row t JOIN model_version v ON v.model_version_id = t.model_version_id""",
    ),
    "predictions": View(
        "One predicted value, from any version",
        """SELECT v.model, v.version, p.system_id, mo.inchikey, p.reaction_id, p.solvent_id, p.point_id, pr.property,
            p.phase, co.inchikey AS component_inchikey, p.temperature_k, p.pressure_pa, p.value, pr.unit, p.lower_95,
            p.upper_95, p.in_domain, p.in_training
        FROM prediction p
        JOIN model_version v ON v.model_version_id = p.model_version_id
        JOIN property pr ON pr.property_id = p.property_id
        LEFT JOIN system sy ON sy.system_id = p.system_id
        LEFT JOIN molecule mo ON mo.molecule_id = sy.molecule_id
        LEFT JOIN molecule co ON co.molecule_id = p.component_id""",
    ),
    "current_predictions": View(
        "One predicted value from a current version",
        f"""SELECT {_PREDICTION_COLUMNS}
        FROM predictions JOIN model_versions USING (model, version, property) WHERE is_current""",
    ),
    "parameters": View(
        "One fitted, predicted or published parameter",
        """SELECT v.model, v.version, COALESCE(sy.content_key, a.scheme || '/' || a.atom_type) AS subject,
            p.parameter AS name, p.value, p.unit, p.uncertainty, s.parameter_status AS status, s.equation,
            s.min_temperature_k, s.max_temperature_k, s.parameter_set_id, s.system_id
        FROM parameter p
        JOIN parameter_set s ON s.parameter_set_id = p.parameter_set_id
        LEFT JOIN model_version v ON v.model_version_id = s.model_version_id
        LEFT JOIN system sy ON sy.system_id = s.system_id
        LEFT JOIN atom_type a ON a.atom_type_id = s.atom_type_id""",
    ),
}
