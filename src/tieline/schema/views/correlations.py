"""Views of fitted curves and consistency tests, and the SQL functions that evaluate a curve."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tieline.schema.views.fragments import follow_merges, kept
from tieline.schema.views.view import View

COEFFICIENTS = ("a", "b", "c", "d", "e")
# In SI units, with Tr = T / Tc and tau = 1 - Tr. A coefficient that was not fitted is 0.
EQUATIONS = {
    "wagner": "exp(a + (b * tau + c * power(tau, 1.5) + d * power(tau, 2.5) + e * power(tau, 5)) / Tr)",
    "antoine": "exp(a + b / (T + c))",
    "august": "exp(a + b / T)",
    "critical_series": "a + b * power(tau, 0.35) + c * tau + d * power(tau, 2) + e * power(tau, 3)",
    "watson": "exp(a) * power(tau, b + c * Tr + d * power(Tr, 2) + e * power(Tr, 3))",
    "polynomial": "a + b * T + c * power(T, 2)",
}


def _by_form(column: str, results: dict[str, str]) -> str:
    return f"CASE {column} " + " ".join(f"WHEN '{form}' THEN {result}" for form, result in results.items()) + " END"


VIEWS = {
    "correlations": View(
        "One current curve of a property against temperature, from experimental or else reference data",
        f"""SELECT k.correlation_id, mo.inchikey, mo.name, pr.property, pr.unit, k.form,
            {_by_form("k.form", {form: f"'{equation}'" for form, equation in EQUATIONS.items()})} AS equation,
            k.a, k.b, k.c, k.d, k.e, k.critical_temperature_k, k.min_temperature_k, k.max_temperature_k, k.n_points,
            k.rms_deviation, k.origin, k.reason
        FROM correlation k
        JOIN molecules mo ON mo.molecule_id = k.molecule_id
        JOIN property pr ON pr.property_id = k.property_id
        WHERE NOT EXISTS (SELECT 1 FROM correlation_withdrawal w WHERE w.correlation_id = k.correlation_id)""",
        {"equation": "The value in SI units at T in K, where Tr = T / critical_temperature_k and tau = 1 - Tr"},
    ),
    "correlation_covariances": View(
        "One element of the covariance matrix of a current curve's fitted coefficients",
        """SELECT k.correlation_id, k.inchikey, k.property, v.parameter, v.other_parameter, v.covariance
        FROM correlations k JOIN correlation_covariance v ON v.correlation_id = k.correlation_id""",
    ),
    # An outcome is shown only with all that it rests on, so hiding a restricted source hides it too.
    "consistency_tests": View(
        "One test of one isotherm or isobar of a series of binary vapour-liquid equilibria",
        f"""SELECT t.series_id, {kept("system", "s.system_id")} AS system_id, so.source, t.temperature_k, t.pressure_pa,
            t.test, t.outcome, t.statistic, t.threshold, t.n_points, t.reason, t.rule_version, t.consistency_test_id
        FROM consistency_test t
        JOIN series s ON s.series_id = t.series_id {follow_merges("system", "s.system_id")}
        JOIN load l ON l.load_id = s.load_id
        JOIN source so ON so.source_id = l.source_id
        WHERE NOT EXISTS (SELECT 1 FROM consistency_withdrawal w WHERE w.consistency_test_id = t.consistency_test_id)
            AND NOT EXISTS (
                SELECT 1 FROM consistency_basis b
                LEFT JOIN correlation k ON k.correlation_id = b.correlation_id
                LEFT JOIN recommendation r ON r.recommendation_id = b.recommendation_id
                WHERE b.consistency_test_id = t.consistency_test_id AND k.a IS NULL AND r.value IS NULL)""",
    ),
}

# A DuckDB macro pastes its arguments into its body, so nothing there may be named as a caller's column is.
_COLUMNS = ("inchikey", "property", "form", *COEFFICIENTS, "critical_temperature_k", "min_temperature_k")
FUNCTION_ROWS = (
    f"SELECT {', '.join(f'{name} AS _curve_{name}' for name in (*_COLUMNS, 'max_temperature_k'))} FROM correlations"
)
FUNCTION_ARGUMENTS = {"inchikey": "text", "property": "text", "temperature_k": "double precision"}

_T = "CAST({2} AS double precision)"
_TR = f"({_T} / _curve_critical_temperature_k)"
_SYMBOLS = {"T": _T, "Tr": _TR, "tau": f"(1 - {_TR})"} | {name: f"_curve_{name}" for name in COEFFICIENTS}


def _expression(equation: str) -> str:
    # Where an exponential underflows, PostgreSQL raises an error.
    guarded = re.sub(r"^exp\((a \+ .*)\)$", r"exp(least(greatest(\1, -700), 700))", equation)
    return re.sub(r"\w+", lambda word: _SYMBOLS.get(word[0], word[0]), guarded)


_VALUE = _by_form("_curve_form", {form: _expression(equation) for form, equation in EQUATIONS.items()})
_HAS_LIQUID = f"""{_T} >= 0.001 AND {_T} <= coalesce(_curve_critical_temperature_k, 25000)
    AND (_curve_form <> 'antoine' OR {_T} + _curve_c > 0)"""


class Function(NamedTuple):
    description: str
    returns: str
    result: str

    def query(self, rows: str, arguments: Sequence[str]) -> str:
        """`rows` is FUNCTION_ROWS in brackets, or a view of it. `arguments` stand for FUNCTION_ARGUMENTS."""
        return f"""SELECT CASE WHEN {_HAS_LIQUID} THEN CASE WHEN {_VALUE} >= 0 THEN {self.result} END END
            FROM {rows} AS _curve WHERE _curve_inchikey = {{0}} AND _curve_property = {{1}}""".format(*arguments)


FUNCTIONS = {
    "property_at": Function(
        "The value of a molecule's fitted curve, in SI units. Null with no curve, or past the critical point",
        "double precision",
        _VALUE,
    ),
    "is_extrapolated": Function(
        "Whether the temperature is outside the data of the curve. Null where property_at is",
        "boolean",
        f"{_T} NOT BETWEEN _curve_min_temperature_k AND _curve_max_temperature_k",
    ),
}
