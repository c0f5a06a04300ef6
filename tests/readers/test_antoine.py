"""Antoine coefficients. Ethanol's are the textbook ones, for mmHg and °C."""

from math import log

import pytest

from tieline import TielineError

TITLE = "Antoine equation: log10(p/mmHg) = A - B/(T/°C + C)\n"
TABLE = "name,A,B,C,Tmin (°C),Tmax (°C)\nethanol,8.20417,1642.89,230.3,-57,80\n"
NATURAL = f"name;A;B;C\nethanol;{8.20417 * log(10) + log(0.133322387):.6f};{1642.89 * log(10):.4f};-42.85\n"


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        (TITLE + TABLE, {}),
        (TABLE, {"antoine": "log10,mmHg,°C"}),
        (NATURAL.replace(".", ","), {"antoine": "ln,kPa,K"}),
    ],
)
def test_every_form_gives_the_same_si_coefficients(each_db, write, text, mapping):
    each_db.ingest(write(text, "antoine.csv"), map=mapping)
    found = each_db.sql("FROM parameters ORDER BY name")
    a, b, c = found["value"]
    assert [a, b, c] == pytest.approx([10.32907, 1642.89, -42.85], abs=1e-4)
    assert 10 ** (a - b / (351.45 + c)) == pytest.approx(101.25e3, abs=5)
    assert set(found["subject"]) == {"LFQSCWFLJHTTHZ-UHFFFAOYSA-N"} and set(found["status"]) == {"literature"}


def test_the_range_bad_rows_and_a_corrected_form(db, write):
    path = write(TABLE + "methanol,8.08,?,239.7,,\nwater,8.07,-1730.6,233.4,,\n", "antoine.csv")
    counts = db.ingest(path, map={"antoine": "log10,bar,°C"})
    assert counts[["rows_loaded", "rows_rejected"]].values.tolist() == [[1, 2]]
    db.ingest(path, map={"antoine": "log10,mmHg,°C"})
    found = db.sql("SELECT value, min_temperature_k, max_temperature_k FROM parameters WHERE name = 'A'")
    assert found.values.tolist() == [[pytest.approx(10.32907), 216.15, 353.15]]


@pytest.mark.parametrize("text", [TABLE, TITLE.replace("log10", "log") + TABLE, TITLE.replace("- B", "+ B") + TABLE])
def test_the_form_is_never_guessed(db, write, text):
    with pytest.raises(TielineError, match='--map "antoine='):
        db.ingest(write(text, "antoine.csv"))
