"""Views of simulated observables beside experiment."""

from tieline.schema.views.view import View

SAME_STATE = """e.property = 'solvation_free_energy' AND e.origin = 'experimental' AND e.status = 'accepted'
    AND e.qualifier IS NULL AND abs(e.temperature_k - m.temperature_k) <= 2
    AND COALESCE(e.standard_state = m.standard_state, TRUE)"""
"""A condition: `e` is a measurement that the simulated `m` can be held against, if it has the same molecules."""

_VERSIONS = """(SELECT me.method, max(CASE WHEN v.model = 'charges' THEN v.version END) AS charges_version,
        max(CASE WHEN v.model = 'potential' THEN v.version END) AS potential_version
    FROM method me
    JOIN method_parameter_set t ON t.method_id = me.method_id
    JOIN parameter_set s ON s.parameter_set_id = t.parameter_set_id
    JOIN model_version v ON v.model_version_id = s.model_version_id GROUP BY me.method)"""
_OWN = """m.measurement_id, m.inchikey, m.name, m.solvent_id, m.temperature_k, m.method, m.value, m.uncertainty, m.unit,
    m.status, m.source, m.load_id, v.charges_version, v.potential_version"""

VIEWS = {
    "solvation_comparison": View(
        "One simulated free energy of solvation, beside the measured one for the same solute, solvent and temperature",
        f"""WITH solvation AS (
            SELECT * FROM measurements WHERE property = 'solvation_free_energy' AND status <> 'rejected')
        SELECT {_OWN}, avg(e.value) AS experiment, avg(e.uncertainty) AS experiment_uncertainty,
            count(e.value) AS n_experiments, m.value - avg(e.value) AS from_experiment,
            COALESCE(replace(m.method, 'fitted to experiment', '') <> m.method, FALSE) AS is_fitted_to_experiment
        FROM solvation m
        LEFT JOIN solvation e ON e.system_id = m.system_id AND e.solvent_id = m.solvent_id AND {SAME_STATE}
        LEFT JOIN {_VERSIONS} v ON v.method = m.method
        WHERE m.origin = 'simulated' AND m.qualifier IS NULL
        GROUP BY {_OWN}""",
    ),
}
