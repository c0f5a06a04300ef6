"""Hiding restricted sources and private details from a snapshot, table by table, so that no view can show them."""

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
    "hidden_correlation": """SELECT correlation_id FROM {correlation_input}
        SEMI JOIN hidden_measurement USING (measurement_id)""",
    "hidden_consistency_test": """SELECT consistency_test_id FROM {consistency_test} JOIN {series} USING (series_id)
        SEMI JOIN hidden_load USING (load_id)
        UNION SELECT consistency_test_id FROM {consistency_basis}
        WHERE correlation_id IN (FROM hidden_correlation) OR recommendation_id IN (FROM hidden_recommendation)""",
    "used_as_given": """SELECT unnest([s.system_id, solvent.system_id]) AS system_id, geometry_id, solvent_id,
            coalesce(load_id IN (FROM hidden_load), false) AS is_hidden
        FROM (FROM {series} UNION ALL BY NAME SELECT system_id, load_id FROM {parameter_set} WHERE load_id NOTNULL) s
        LEFT JOIN {solvent} solvent USING (solvent_id)""",
    "used_by": """FROM used_as_given UNION ALL
        SELECT coalesce(kept_system_id, system_id), geometry_id, coalesce(kept_solvent_id, solvent_id), is_hidden
        FROM used_as_given LEFT JOIN {system_redirect} USING (system_id) LEFT JOIN {solvent_redirect} USING (solvent_id)
        WHERE coalesce(kept_system_id, kept_solvent_id) NOTNULL""",
    # What is written about one of these may quote a restricted value of the same system.
    "quotable_system": "SELECT DISTINCT system_id FROM used_by WHERE is_hidden",
    "quotable_molecule": "SELECT molecule_id FROM {system} SEMI JOIN quotable_system USING (system_id)",
    "quotable_measurement": """SELECT measurement_id FROM {measurement} JOIN {point} USING (point_id)
        JOIN {series} USING (series_id) LEFT JOIN {system_redirect} USING (system_id)
        WHERE system_id IN (FROM quotable_system) OR kept_system_id IN (FROM quotable_system)""",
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
    "identifier": ("load", "molecule"),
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
    "recommendation_input": ("recommendation",),
    "correlation": ("correlation",),
    "correlation_input": ("correlation",),
    "consistency_test": ("consistency_test",),
}
_MAY_QUOTE = {
    "flag": ("message", "measurement"),
    "review": ("reason", "measurement"),
    "recommendation": ("reason", "molecule"),
    "correlation": ("reason", "molecule"),
}


def _narrow(warehouse: Snapshot, table: str, query: str) -> None:
    """In `query`, `{all}` is the table as earlier calls have left it."""
    warehouse.overrides[table] = query.replace("{all}", f"({warehouse.overrides.get(table, '{all}')})")


def hide_private(warehouse: Snapshot) -> None:
    """Hide login names and local paths. Call before any other query."""
    for table in ("review", "source_review", "molecule_merge"):
        _narrow(warehouse, table, "SELECT * REPLACE (NULL::TEXT AS reviewer) FROM {all}")
    _narrow(warehouse, "bundle", "SELECT * FROM {all} WHERE false")


def hide_restricted(warehouse: Snapshot) -> dict[str, int]:
    """Call before any other query. Returns how many sources, measurements and molecules are hidden."""
    whole = {name: f"({warehouse.table_sql(name)})" for name in warehouse.files}
    for name, query in _HIDDEN.items():
        warehouse.connection.execute(f"CREATE TABLE {name} AS {query.format(**whole)}")
    for table, kinds in _WITHOUT.items():
        joins = " ".join(f"ANTI JOIN hidden_{kind} USING ({kind}_id)" for kind in kinds)
        _narrow(warehouse, table, f"SELECT * FROM {{all}} {joins}")
    # Withdrawn rather than dropped, or an older recommendation would take its place.
    withdrawn = "if(recommendation_id IN (FROM hidden_recommendation), NULL, value) AS value"
    _narrow(warehouse, "recommendation", f"SELECT * REPLACE ({withdrawn}) FROM {{all}}")
    restricted = f"SELECT source_id FROM {whole['load']} WHERE is_restricted"
    _narrow(warehouse, "source", f"SELECT * FROM {{all}} WHERE source_id NOT IN ({restricted})")
    for table, (column, kind) in _MAY_QUOTE.items():
        text = f"if({kind}_id IN (FROM quotable_{kind}), 'withheld, since it may quote a restricted value', {column})"
        _narrow(warehouse, table, f"SELECT * REPLACE ({text} AS {column}) FROM {{all}}")
    hidden = "kept_molecule_id IN (FROM hidden_molecule)"
    _narrow(warehouse, "molecule_merge", f"SELECT * FROM {{all}} WHERE NOT coalesce({hidden}, false)")
    counts = warehouse.connection.execute(
        f"""SELECT (SELECT count(DISTINCT source_id) FROM {whole["load"]} WHERE is_restricted),
        (SELECT count(*) FROM hidden_measurement), (SELECT count(*) FROM hidden_molecule)"""
    ).fetchall()[0]
    return dict(zip(("sources", "measurements", "molecules"), counts, strict=True))
