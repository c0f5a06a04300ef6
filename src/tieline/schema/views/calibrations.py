"""Views of what a calibration found out about a force field's parameters."""

from tieline.schema.views.view import View

FINDINGS = {
    "lower_bound": "The lowest value that the scheme allows",
    "upper_bound": "The highest value that the scheme allows",
    "is_on_bound": "Whether the calibration ended on one of them",
    "is_extrapolated": "Whether the value is outside what was simulated for a calibrated molecule that has it",
    "is_identified": "Whether the runs and the reference values can fix it",
    "estimability_rank": "1 for the parameter that the data fix best, by orthogonalization of the sensitivities",
    "importance": "The sum over the Hessian's eigenvalues of each times the parameter's share of its eigenvector",
}
"""Beside sigma_C, a parameter set has lower_bound_of_sigma_C and so on."""

_PARAMETERS = """parameter p
    JOIN parameter_set s ON s.parameter_set_id = p.parameter_set_id
    JOIN atom_type a ON a.atom_type_id = s.atom_type_id
    JOIN model_version v ON v.model_version_id = s.model_version_id"""


def _column(name: str) -> str:
    form = "{} > 0" if name.startswith("is_") else "CAST({} AS integer)" if name.endswith("rank") else "{}"
    return f"{form.format(f'{name}.value')} AS {name}"


def _join(name: str) -> str:
    return f"""JOIN parameter {name} ON {name}.parameter_set_id = p.parameter_set_id
        AND {name}.parameter = '{name}_of_' || p.parameter"""


_SCHEME = {"scheme": "The typing scheme that was calibrated"}

VIEWS = {
    "force_field_estimates": View(
        "One parameter of a force-field version, with how well the calibration fixed it",
        f"""SELECT v.version, v.scope AS scheme, a.atom_type, p.parameter, p.value, p.unit, s.parameter_status,
            {", ".join(map(_column, FINDINGS))}
        FROM {_PARAMETERS} {" ".join(map(_join, FINDINGS))}""",
        _SCHEME | FINDINGS,
    ),
    "force_field_eigenvalues": View(
        "One eigenvalue of the Hessian of a force-field version's objective, with each parameter scaled to its bounds",
        f"""SELECT v.version, v.scope AS scheme, CAST(substr(p.parameter, 12) AS integer) AS eigenvalue_rank,
            p.value AS eigenvalue, a.atom_type
        FROM {_PARAMETERS} WHERE substr(p.parameter, 1, 11) = 'eigenvalue_'""",
        _SCHEME
        | {
            "eigenvalue_rank": "1 for the largest",
            "eigenvalue": "The objective's curvature along the eigenvector. Near zero, the data do not fix that way",
            "atom_type": "The type of the parameter that has the largest share of the eigenvector",
        },
    ),
}
