"""Views of force fields and their simulations."""

from tieline.chem.physical_constants import ELEMENTARY_CHARGE
from tieline.schema.views.fragments import not_superseded
from tieline.schema.views.view import View

# Undoes `content_name`.
_FORCE_FIELD = """CASE WHEN length(me.method) > 14 AND substr(me.method, length(me.method) - 13, 2) = ' #'
    THEN substr(me.method, 1, length(me.method) - 14) ELSE me.method END"""


def _parameter(name: str) -> str:
    """A load calls it sigma, and a model version sigma_TYPE."""
    return f"""LEFT JOIN parameter {name} ON {name}.parameter_set_id = s.parameter_set_id
        AND {name}.parameter IN ('{name}', '{name}_' || a.atom_type)"""


_TIES = """method_parameter_set t
    JOIN parameter_set s ON s.parameter_set_id = t.parameter_set_id AND s.atom_type_id IS NOT NULL"""
_WITH_OWN_SIGMA = f"""(SELECT t.method_id FROM {_TIES}
    JOIN parameter p ON p.parameter_set_id = s.parameter_set_id AND p.parameter = 'sigma' AND s.load_id IS NOT NULL)"""
# An import can bring a method of the same name with a version of its own, so a load has the one last tied before it.
_VERSION_OF_LOAD = f"""(SELECT last.load_id, last.method_id, v.version FROM (
        SELECT d.load_id, d.method_id, max(t.method_parameter_set_id) AS method_parameter_set_id FROM {_TIES}
        JOIN data_column d ON d.method_id = t.method_id
        JOIN load l ON l.load_id = d.load_id AND l.revision >= t.revision
        WHERE s.model_version_id IS NOT NULL GROUP BY d.load_id, d.method_id) last
    JOIN method_parameter_set t ON t.method_parameter_set_id = last.method_parameter_set_id
    JOIN parameter_set s ON s.parameter_set_id = t.parameter_set_id
    JOIN model_version v ON v.model_version_id = s.model_version_id)"""

VIEWS = {
    # Several loads may give a type the same values, and a version may hold its sigma and epsilon in two sets.
    "force_field_parameters": View(
        "One atom type of the force field that a simulation method ran with",
        f"""SELECT {_FORCE_FIELD} AS force_field, me.method, a.scheme, a.atom_type, a.smarts,
            max(sigma.value) AS sigma_m, max(epsilon.value) AS epsilon_k,
            max(charge.value) / {ELEMENTARY_CHARGE} AS charge_e, v.version
        FROM {_TIES}
        JOIN method me ON me.method_id = t.method_id
        JOIN atom_type a ON a.atom_type_id = s.atom_type_id
        LEFT JOIN model_version v ON v.model_version_id = s.model_version_id
        {_parameter("sigma")} {_parameter("epsilon")} {_parameter("charge")}
        WHERE {not_superseded("s")} AND (s.load_id IS NOT NULL OR t.method_id NOT IN {_WITH_OWN_SIGMA})
        GROUP BY me.method, a.scheme, a.atom_type, a.smarts, v.version""",
        {"version": "The force-field version that holds the parameters. Null if a file gave them"},
    ),
    "force_field_runs": View(
        "One value of a simulation whose method is in force_field_parameters. The values of a run share a point",
        f"""SELECT m.measurement_id, m.point_id, m.inchikey, m.name, {_FORCE_FIELD} AS force_field, m.method,
            used.version, m.property, m.phase, m.temperature_k, m.pressure_pa, m.value, m.unit, m.uncertainty,
            m.qualifier, m.status, m.source, m.load_id, m.locator
        FROM measurements m
        JOIN method me ON me.method = m.method
        LEFT JOIN {_VERSION_OF_LOAD} used ON used.load_id = m.load_id AND used.method_id = me.method_id
        WHERE m.origin = 'simulated' AND me.method_id IN (SELECT t.method_id FROM {_TIES})""",
        {"version": "The force-field version that the run was made with, if its file names one"},
    ),
}
