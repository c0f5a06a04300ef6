"""Columns of fitted curves and consistency tests."""

COLUMNS = {
    "correlation_id": "A fitted curve of one property against temperature",
    "correlation_withdrawal_id": "The end of a fitted curve",
    "form": "Name of the equation: wagner, antoine, august, critical_series, watson or polynomial",
    **{name: f"Coefficient {name} of the equation, for SI units. 0 if the fit left its term out" for name in "abcde"},
    "critical_temperature_k": "Critical temperature at which the curve ends, K. Null if unknown",
    "n_points": "Number of points that were used",
    "rms_deviation": "Root-mean-square relative deviation of the points from the curve; 0.01 is 1%",
    "consistency_test_id": "One outcome of a consistency test",
    "consistency_withdrawal_id": "The end of an outcome of a consistency test",
    "test": "Name of the test: vle_point_test, vle_area_test or vle_end_points",
    "outcome": "passed, failed or untestable",
    "statistic": "What the test measured; its reason says what that is. Null if untestable",
    "threshold": "The largest statistic that passes",
}
