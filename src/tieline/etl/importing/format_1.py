"""The store's tables, as far as they can be told from the views that a bundle of format 1 holds.

It has no retired values, no model files, no past results, and no dates of loads.
"""

from collections.abc import Mapping

import pyarrow as pa
from duckdb import DuckDBPyConnection

from tieline.chem.structure import from_smiles

_ID = "row_number() OVER (ORDER BY {})".format
_OF_COLUMN = "load_id, property, phase, origin, method, reference_state, standard_state, place, heading"
_SAME_COLUMN = " AND ".join(f"v.{name} IS NOT DISTINCT FROM c.{name}" for name in _OF_COLUMN.split(", "))
# Revision numbers that no row has. The first is for subjects and the second for results.
_FIRST, _LAST = "1", "(FROM f_last)"

# Each may use those before it as f_NAME, and the views as v_NAME. Those with a leading underscore are only steps.
_TABLES = {
    "_last": """SELECT coalesce(max(revision), 1) + 1 FROM (
        SELECT revision FROM v_loads UNION SELECT revision FROM v_reviews
        UNION SELECT revision FROM v_model_versions UNION SELECT revision FROM v_molecule_merges)""",
    "property": f"SELECT {_ID('property')} AS property_id, *, 1 AS revision FROM v_properties",
    "source": f"""SELECT {_ID("min(load_id), source")} AS source_id, source, citation, licence,
            coalesce(min(revision), {_LAST}) AS revision
        FROM v_sources LEFT JOIN v_loads USING (source) GROUP BY source, citation, licence""",
    "load": """SELECT l.* EXCLUDE (source, superseded_by), source_id, is_restricted, 1 AS reader_version
        FROM v_loads l JOIN f_source USING (source) JOIN v_sources USING (source)""",
    "supersession": """SELECT l.load_id, l.superseded_by, later.revision
        FROM v_loads l JOIN v_loads later ON later.load_id = l.superseded_by""",
    "rejection": f"""SELECT {_ID("load_id, locator")} AS rejection_id, j.*, revision
        FROM v_rejected_rows j JOIN v_loads USING (load_id)""",
    "molecule": f"""SELECT * EXCLUDE (name, cas), {_FIRST} AS revision FROM v_molecules UNION ALL BY NAME
        SELECT *, (SELECT max(molecule_id) FROM v_molecules) + {_ID("inchikey")} AS molecule_id, {_FIRST} AS revision
        FROM merged_molecules ANTI JOIN v_molecules USING (inchikey)""",
    "_ids": "SELECT inchikey, molecule_id FROM f_molecule",
    "molecule_merge": f"""SELECT {_ID("g.revision")} AS merge_id, m.molecule_id, k.molecule_id AS kept_molecule_id,
            reason, g.revision
        FROM v_molecule_merges g JOIN f_ids m USING (inchikey) LEFT JOIN f_ids k ON k.inchikey = kept_inchikey""",
    # The first claim of a source is the one that `molecules` shows.
    "identifier": f"""SELECT {_ID("coalesce(revision, 1), identifier NOT IN (name, coalesce(cas, '')), identifier")}
            AS identifier_id, molecule_id, kind, identifier, load_id, is_disputed, coalesce(revision, 1) AS revision
        FROM v_identifiers JOIN (SELECT * REPLACE (coalesce(name, '') AS name) FROM v_molecules) USING (inchikey)
        LEFT JOIN (SELECT source, min(load_id) AS load_id, min(revision) AS revision FROM v_loads
            WHERE superseded_by ISNULL GROUP BY 1) USING (source)""",
    "system": f"""SELECT system_id, string_agg(inchikey, '+' ORDER BY inchikey) AS content_key, n_components,
            if(n_components = 1, min(molecule_id), NULL) AS molecule_id, {_FIRST} AS revision
        FROM v_systems JOIN f_ids USING (inchikey) GROUP BY system_id, n_components""",
    "system_component": f"""SELECT system_id, molecule_id, {_FIRST} AS revision
        FROM v_systems JOIN f_ids USING (inchikey)""",
    "solvent": f"""SELECT solvent_id, system_id, {_FIRST} AS revision,
            string_agg(printf('%s:%.10g', inchikey, mole_fraction), '+' ORDER BY inchikey) AS content_key
        FROM v_solvents GROUP BY ALL""",
    "solvent_component": f"""SELECT solvent_id, molecule_id, mole_fraction, {_FIRST} AS revision
        FROM v_solvents JOIN f_ids USING (inchikey)""",
    "geometry": f"""SELECT DISTINCT geometry_id, molecule_id, '' AS content_key, {_FIRST} AS revision
        FROM v_geometries JOIN f_ids USING (inchikey)""",
    "geometry_atom": f"SELECT * EXCLUDE (inchikey, reaction_id), {_FIRST} AS revision FROM v_geometries",
    "_value": r"""SELECT m.*, unnest(regexp_extract(locator, '(?s)^(.*?) (\d+), (.*)$', ['place', 'line', 'heading'])),
            coalesce(r.revision, l.revision) AS revision, l.revision AS loaded_in
        FROM v_measurements m JOIN v_loads l USING (load_id)
        LEFT JOIN (SELECT correction_id, min(revision) AS revision FROM v_reviews GROUP BY 1) r
            ON correction_id = measurement_id""",
    "_sampled": """SELECT c.*, 'curve' AS place, property AS heading, NULL::TEXT AS phase,
            NULL::TEXT AS reference_state, NULL::TEXT AS standard_state, revision, revision AS loaded_in,
            (SELECT coalesce(max(series_id), 0) FROM f_value) + curve_id AS series_id
        FROM (SELECT DISTINCT * EXCLUDE (x, value) FROM v_curves) c JOIN v_loads USING (load_id)""",
    "_reading": "FROM f_value UNION ALL BY NAME FROM f_sampled",
    "method": f"""SELECT {_ID("min(revision), method")} AS method_id, method, min(revision) AS revision
        FROM f_reading WHERE method NOTNULL GROUP BY method""",
    "_column": f"""SELECT {_ID(f"min(revision), {_OF_COLUMN}")} AS data_column_id, {_OF_COLUMN},
            min(revision) AS revision
        FROM f_reading GROUP BY {_OF_COLUMN}""",
    "data_column": """SELECT c.* EXCLUDE (property, method), property_id, method_id
        FROM f_column c JOIN f_property USING (property) LEFT JOIN f_method USING (method)""",
    "series": """SELECT DISTINCT series_id, load_id, system_id, solvent_id, geometry_id, loaded_in AS revision
        FROM f_reading""",
    "point": "SELECT DISTINCT point_id, series_id, temperature_k, pressure_pa, loaded_in AS revision FROM f_reading",
    "composition": """SELECT c.* EXCLUDE (inchikey), molecule_id, revision
        FROM v_compositions c JOIN f_ids USING (inchikey) JOIN f_point USING (point_id)""",
    "measurement": f"""SELECT measurement_id, point_id, data_column_id, molecule_id AS component_id, value, value_max,
            uncertainty, qualifier, line AS row_number, raw_text, v.revision
        FROM f_value v JOIN f_column c ON {_SAME_COLUMN} LEFT JOIN f_ids m ON m.inchikey = component_inchikey""",
    # A value outlives its load only if a later one gave it again.
    "repetition": """WITH RECURSIVE held AS (
            SELECT measurement_id, superseded_by AS load_id, s.revision
            FROM f_value JOIN f_supersession s USING (load_id)
            WHERE measurement_id NOT IN (SELECT correction_id FROM v_reviews WHERE correction_id NOTNULL)
            UNION SELECT measurement_id, superseded_by, s.revision FROM held JOIN f_supersession s USING (load_id))
        FROM held""",
    "curve": f"""SELECT curve_id, point_id, data_column_id, x_name, x_unit, v.revision
        FROM f_sampled v JOIN f_column c ON {_SAME_COLUMN}""",
    "curve_value": """SELECT curve_id, row_number() OVER (PARTITION BY curve_id ORDER BY x) - 1 AS position, x, value,
        revision FROM v_curves JOIN v_loads USING (load_id)""",
    "review": f"""SELECT {_ID("revision, is_latest, measurement_id")} AS review_id, measurement_id, decision,
            correction_id, reason, nullif(decided_in, revision) AS first_revision, revision
        FROM (SELECT *, min(revision) OVER (PARTITION BY created_at) AS decided_in FROM v_reviews)
        SEMI JOIN f_value USING (measurement_id)""",
    "source_review": f"""SELECT {_ID("r.revision")} AS source_review_id, source_id, decision, reason, r.revision
        FROM v_reviews r JOIN f_source USING (source) WHERE measurement_id ISNULL""",
    "flag": f"""SELECT flag_id, measurement_id, rule, rule_version, severity, message, {_LAST} AS revision
        FROM v_quality_flags""",
    "recommendation": f"""SELECT recommendation_id, molecule_id, property_id, value, uncertainty, origin, reason,
        {_LAST} AS revision FROM v_best_values JOIN f_ids USING (inchikey) JOIN f_property USING (property)""",
    "correlation": f"""SELECT k.* EXCLUDE (inchikey, name, property, unit, equation), molecule_id, property_id,
        {_LAST} AS revision FROM v_correlations k JOIN f_ids USING (inchikey) JOIN f_property USING (property)""",
    "correlation_covariance": f"""SELECT * EXCLUDE (inchikey, property), {_LAST} AS revision
        FROM v_correlation_covariances""",
    **{
        f"{result}_input": f"""SELECT result_id AS {result}_id, measurement_id, {_LAST} AS revision FROM v_lineage
        WHERE result = '{result}'"""
        for result in ("recommendation", "correlation")
    },
    "consistency_test": f"SELECT * EXCLUDE (system_id, source), {_LAST} AS revision FROM v_consistency_tests",
    "model_version": f"""SELECT {_ID("revision, model, version")} AS model_version_id, *, '' AS fingerprint
        FROM (SELECT DISTINCT model, version, scope, settings, seed, code_version, origins, revision
            FROM v_model_versions)""",
    "_version": "SELECT model_version_id, model, version, revision FROM f_model_version",
    "model_target": """SELECT model_version_id, property_id, v.revision
        FROM v_model_versions JOIN f_version v USING (model, version) JOIN f_property USING (property)""",
    "promotion": f"""SELECT {_ID("model_version_id")} AS promotion_id, model_version_id, property_id, v.revision
        FROM v_model_versions JOIN f_version v USING (model, version) JOIN f_property USING (property)
        WHERE is_current""",
    "training_row": """SELECT model_version_id, measurement_id, split, revision
        FROM v_training_rows JOIN f_version USING (model, version)""",
    "model_metric": """SELECT model_version_id, property_id, split, metric, value, v.revision
        FROM v_model_metrics JOIN f_version v USING (model, version) JOIN f_property USING (property)""",
    "prediction": f"""SELECT p.* EXCLUDE (model, version, inchikey, property, component_inchikey, unit),
            model_version_id, property_id, {_LAST} AS revision
        FROM v_predictions p JOIN f_version USING (model, version) JOIN f_property USING (property)""",
    "parameter_set": """SELECT DISTINCT parameter_set_id, load_id, system_id, equation, min_temperature_k,
        max_temperature_k, status AS parameter_status, revision FROM v_parameters JOIN v_loads USING (load_id)""",
    "parameter": """SELECT parameter_set_id, name AS parameter, value, unit, uncertainty, revision
        FROM v_parameters JOIN v_loads USING (load_id)""",
    # A revision is known by its date. Where that is lost, one on the first day of 1970 is made from its content.
    "revision": f"""WITH dated AS (
            SELECT min(revision) AS revision, 'review' AS action, created_at FROM v_reviews GROUP BY created_at
            UNION SELECT revision, 'merge', created_at FROM v_molecule_merges
            UNION SELECT revision, 'train', created_at FROM v_model_versions),
        undated AS (
            SELECT revision, 'load' AS action, concat(revision, sha256, options) AS content FROM v_loads
            UNION ALL SELECT {_FIRST}, 'add', 'subjects'
            UNION ALL SELECT {_LAST}, 'check', concat({_LAST}, (SELECT bit_xor(md5_number(sha256)) FROM v_loads),
                (SELECT max(flag_id) FROM f_flag), (SELECT max(correlation_id) FROM f_correlation),
                (SELECT max(recommendation_id) FROM f_recommendation)))
        FROM dated UNION ALL
        SELECT revision, action, make_timestamp((md5_number(content) % 86400000000)::BIGINT)
        FROM undated ANTI JOIN dated USING (revision)""",
}


def as_tables(connection: DuckDBPyConnection, views: Mapping[str, str]) -> dict[str, str]:
    """Both maps have what to select from, by name."""
    for name, rows in views.items():
        connection.execute(f"CREATE VIEW v_{name} AS FROM {rows}")
    query = "SELECT DISTINCT smiles FROM v_molecule_merges"
    columns = pa.schema(
        {**dict.fromkeys(("inchikey", "smiles", "formula"), pa.string()), "molar_mass_g_mol": pa.float64()}
    )
    merged = [from_smiles(smiles)._asdict() for (smiles,) in connection.execute(query).fetchall()]
    connection.register("merged_molecules", pa.Table.from_pylist(merged, columns))
    for name, query in _TABLES.items():
        connection.execute(f"CREATE TABLE f_{name.lstrip('_')} AS {query}")
    return {name: f"f_{name}" for name in _TABLES if not name.startswith("_")}
