"""Synthetic CRC, REFPROP and COSMO files through a real Prefect run."""

import printouts
import pytest

from tieline import TielineError
from tieline.flows.runtime import flows_on

pytestmark = pytest.mark.xdist_group("flow")

CRC = """
    Name,CAS Reg. No.,<i>t</i><sub>m</sub>/°C,<i>t</i><sub>b</sub>/°C
    "Benzene, chloro-",108-90-7,−45.2(1),131.6(2),
    Camphor,76-22-2,178-180,204 sub,
    Ethanol,64-17-5,−114.14(3),−300,
    """
REFPROP = """
    1: R134a: V/L sat. T=273.15 to 283.15 K

    \t\tLiquid\tVapor
    Temperature\tPressure\tDensity\tDensity
    (K)\t(MPa)\t(kg/m³)\t(kg/m³)
    273.15\t0.29280\t1294.8\t14.428
    283.15\t0.41461\t126100\t20.226
    """


def test_each_format_loads_and_is_checked(each_db, write, tmp_path):
    write(CRC, "in/crc.csv")
    write(REFPROP, "in/refprop.txt")
    write(printouts.turbomole(), "in/water.cosmo")
    with flows_on(each_db.location):
        from tieline.flows.ingest import ingest_flow

        state = ingest_flow([tmp_path / "in"], return_state=True)
        assert state.is_completed()
        assert [outcome.reader for outcome in state.result()] == ["table", "refprop_table", "cosmo"]
        with pytest.raises(TielineError, match="no_unit"):
            ingest_flow(
                [write("smiles,Tb\nCO,337\n", "no_unit.csv"), write("smiles,Tb (K)\nCO,337\n")], {"source": "B"}
            )

    values = each_db.sql("FROM measurements").groupby("origin")["value"].agg(set)
    assert {404.75, 337} <= values["experimental"] and 292800 in values["reference"]
    assert any(value == pytest.approx(25e-20, rel=1e-3, abs=0) for value in values["simulated"])
    assert sorted(each_db.flags(rule="range")["value"]) == [-26.85, 126100]
    assert each_db.sql("SELECT count(*) FROM best_values WHERE name = 'Camphor'").iat[0, 0] == 0
