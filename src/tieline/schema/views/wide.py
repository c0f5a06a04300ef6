"""One row per molecule, with a column per constant."""

from collections.abc import Mapping

from tieline.schema.views.view import View


def molecule_properties(constants: Mapping[str, str]) -> View:
    columns, descriptions = [], {}
    for key, unit in constants.items():
        for name, part, description in (
            (key, "value", f"The best value of {key}, else an in-domain prediction, in {unit}"),
            (f"{key}_uncertainty", "uncertainty", f"Standard uncertainty of {key}, in {unit}"),
            (f"{key}_basis", "basis", f"Whether {key} is measured (experimental or reference) or predicted"),
        ):
            columns.append(f"MAX(CASE WHEN c.property = '{key}' THEN c.{part} END) AS \"{name}\"")
            descriptions[name] = description
    sql = f"""WITH candidate AS (
            SELECT inchikey, property, value, uncertainty, 'measured' AS basis, 0 AS preference FROM best_values
            UNION ALL
            SELECT inchikey, property, value, (upper_95 - lower_95) / 3.92, 'predicted',
                CASE model WHEN 'structure-gp' THEN 1 WHEN 'gcgp' THEN 3 ELSE 2 END
            FROM current_predictions WHERE in_domain AND inchikey IS NOT NULL AND temperature_k IS NULL
        ), chosen AS (
            SELECT inchikey, property, value, uncertainty, basis,
                ROW_NUMBER() OVER (PARTITION BY inchikey, property ORDER BY preference, uncertainty) AS choice
            FROM candidate
        )
        SELECT mo.inchikey, mo.name, mo.smiles, mo.cas, mo.formula, mo.molar_mass_g_mol, {", ".join(columns)}
        FROM molecules mo LEFT JOIN chosen c ON c.inchikey = mo.inchikey AND c.choice = 1
        GROUP BY mo.inchikey, mo.name, mo.smiles, mo.cas, mo.formula, mo.molar_mass_g_mol"""
    return View("One molecule, with each constant, its uncertainty and its basis", sql, descriptions)
