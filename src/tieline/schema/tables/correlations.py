"""Tables of fitted curves and consistency tests."""

from tieline.schema.tables.building import check, integer, key, link, one_of, real, table, text
from tieline.schema.views.correlations import COEFFICIENTS, EQUATIONS

correlation = table(
    "correlation",
    "One curve of a property against temperature, fitted to a molecule's accepted values",
    key("correlation_id"),
    link("molecule_id", index=True),
    link("property_id"),
    text("form"),
    *map(real, COEFFICIENTS),
    real("critical_temperature_k", nullable=True),
    real("min_temperature_k"),
    real("max_temperature_k"),
    integer("n_points"),
    real("rms_deviation"),
    text("origin"),
    text("reason"),
    one_of("form", EQUATIONS),
    one_of("origin", ("experimental", "reference")),
    check("range", "0 < min_temperature_k AND min_temperature_k < max_temperature_k"),
    is_bulk=True,
)

correlation_input = table(
    "correlation_input",
    "One measurement that a curve rests on: a point, or a critical constant",
    link("correlation_id", primary_key=True),
    link("measurement_id", primary_key=True, index=True),
    is_bulk=True,
)

correlation_covariance = table(
    "correlation_covariance",
    "One element of the covariance matrix of a curve's fitted coefficients",
    link("correlation_id", primary_key=True),
    text("parameter", primary_key=True),
    text("other_parameter", primary_key=True),
    real("covariance"),
    is_bulk=True,
)

correlation_withdrawal = table(
    "correlation_withdrawal",
    "One curve that was refitted, or that lost its data",
    key("correlation_withdrawal_id"),
    link("correlation_id", unique=True),
    is_bulk=True,
)

consistency_test = table(
    "consistency_test",
    "One test of one isotherm or isobar of a series of binary vapour-liquid equilibria",
    key("consistency_test_id"),
    link("series_id", index=True),
    real("temperature_k", nullable=True),
    real("pressure_pa", nullable=True),
    text("test"),
    integer("rule_version"),
    text("outcome"),
    real("statistic", nullable=True),
    real("threshold", nullable=True),
    integer("n_points"),
    text("reason"),
    one_of("outcome", ("passed", "failed", "untestable")),
    check("evidence", "(outcome = 'untestable') = (statistic IS NULL)"),
    is_bulk=True,
)

consistency_basis = table(
    "consistency_basis",
    "One curve or recommended constant of a pure component that a consistency test used",
    link("consistency_test_id", primary_key=True),
    integer("position", primary_key=True),
    link("correlation_id", nullable=True),
    link("recommendation_id", nullable=True),
    check("one_basis", "(correlation_id IS NULL) <> (recommendation_id IS NULL)"),
    is_bulk=True,
)

consistency_withdrawal = table(
    "consistency_withdrawal",
    "One outcome of a consistency test that was redone, or that lost its data",
    key("consistency_withdrawal_id"),
    link("consistency_test_id", unique=True),
    is_bulk=True,
)
