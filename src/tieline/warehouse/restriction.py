"""Hiding restricted sources from a snapshot, table by table, so that no view can show them."""

from tieline.warehouse.snapshot import Snapshot

# Each is a list of ids, and may use those before it. A name in braces is that whole table.
_HIDDEN = {
    "hidden_load": "SELECT load_id FROM {load} WHERE source_id IN (SELECT source_id FROM {load} WHERE is_restricted)",
    "hidden_column": "SELECT data_column_id FROM {data_column} SEMI JOIN hidden_load USING (load_id)",
    "hidden_measurement": "SELECT measurement_id FROM {measurement} SEMI JOIN hidden_column USING (data_column_id)",
    "hidden_point": """SELECT point_id FROM {point} JOIN {series} USING (series_id)
        SEMI JOIN hidden_load USING (load_id)""",
    "hidden_recommendation": """SELECT recommendation_id FROM {recommendation_input}
        SEMI JOIN hidden_measurement USING (measurement_id)""",
    "used_by": """SELECT unnest([s.system_id, solvent.system_id]) AS system_id, geometry_id, solvent_id,
            coalesce(load_id IN (FROM hidden_load), false) AS is_hidden
        FROM {series} s LEFT JOIN {solvent} solvent USING (solvent_id)""",
    # A structure that only restricted sources mention may itself be the secret.
    "hidden_molecule": """SELECT molecule_id FROM used_by JOIN {system_component} USING (system_id)
        GROUP BY 1 HAVING bool_and(is_hidden)""",
    "hidden_system": """SELECT system_id FROM {system_component} SEMI JOIN hidden_molecule USING (molecule_id)
        UNION SELECT system_id FROM used_by JOIN {system} USING (system_id) WHERE n_components > 1
        GROUP BY 1 HAVING bool_and(is_hidden)""",
    "hidden_solvent": "SELECT solvent_id FROM used_by GROUP BY 1 HAVING bool_and(is_hidden)",
    "hidden_geometry": "SELECT geometry_id FROM used_by GROUP BY 1 HAVING bool_and(is_hidden)",
}
_WITHOUT = {
    "load": ("load",),
    "rejection": ("load",),
    "identifier": ("load",),
    "series": ("load",),
    "measurement": ("measurement",),
    "training_row": ("measurement",),
    "review": ("measurement",),
    "composition": ("point",),
    "molecule": ("molecule",),
    "system": ("system",),
    "prediction": ("system",),
    "parameter_set": ("system", "load"),
    "solvent": ("solvent",),
    "geometry": ("geometry",),
}


def hide_restricted(warehouse: Snapshot) -> dict[str, int]:
    """Call before any other query. Returns how many sources, measurements and molecules are hidden."""
    whole = {name: f"({warehouse.table_sql(name)})" for name in warehouse.files}
    for name, query in _HIDDEN.items():
        warehouse.connection.execute(f"CREATE TABLE {name} AS {query.format(**whole)}")
    for table, kinds in _WITHOUT.items():
        joins = " ".join(f"ANTI JOIN hidden_{kind} USING ({kind}_id)" for kind in kinds)
        warehouse.overrides[table] = f"SELECT * FROM ({{all}}) {joins}"
    # Withdrawn rather than dropped, or an older recommendation would take its place.
    warehouse.overrides["recommendation"] = """SELECT * REPLACE (
        if(recommendation_id IN (FROM hidden_recommendation), NULL, value) AS value) FROM ({all})"""
    warehouse.overrides["source"] = (
        f"SELECT * FROM ({{all}}) WHERE source_id NOT IN (SELECT source_id FROM {whole['load']} WHERE is_restricted)"
    )
    # The message of a flag that compares values quotes the other one.
    warehouse.overrides["flag"] = f"""SELECT * REPLACE (if(measurement_id IN (
            SELECT measurement_id FROM {whole["measurement"]} JOIN {whole["point"]} USING (point_id)
            JOIN {whole["series"]} USING (series_id) WHERE system_id IN (SELECT system_id FROM used_by
            WHERE is_hidden)),
        'withheld, since it may quote a restricted value', message) AS message) FROM ({{all}})"""
    counts = warehouse.connection.execute(
        f"""SELECT (SELECT count(DISTINCT source_id) FROM {whole["load"]} WHERE is_restricted),
        (SELECT count(*) FROM hidden_measurement), (SELECT count(*) FROM hidden_molecule)"""
    ).fetchall()[0]
    return dict(zip(("sources", "measurements", "molecules"), counts, strict=True))
