"""ThermoML. Every document built here is synthetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from readers.flat_values import Read

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.readers import thermoml
from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.thermoml.compositions import Share, composition

COMPOUNDS = {1: ("water", "H2O"), 2: ("ethanol", "C2H6O"), 3: ("urea", "CH4N2O")}
T, P = "Temperature, K", "Pressure, kPa"
VAPOR_PRESSURE = "Vapor or sublimation pressure, kPa"
DENSITY = "Mass density, kg/m3"
VLE = ("Liquid", "Gas")


def tag(name, *content):
    return f"<{name}>{''.join(map(str, content))}</{name}>"


def compound(number):
    return tag("RegNum", tag("nOrgNum", number)) if number else ""


def prop(label, phase="Liquid", of=None, method="<eMethodName>Static</eMethodName>", extra=""):
    group = tag("PropertyGroup", tag("Group", tag("ePropName", label), method))
    return tag("Property-MethodID", group, compound(of)) + tag("PropPhaseID", tag("ePropPhase", phase)) + extra


def variable(label, of=None, phase="Liquid"):
    identity = tag("VariableID", tag("VariableType", tag("eKind", label)), compound(of))
    return identity + tag("VarPhaseID", tag("eVarPhase", phase))


def constraint(label, value):
    identity = tag("ConstraintID", tag("ConstraintType", tag("eKind", label)))
    return tag("Constraint", identity, tag("nConstraintValue", value))


def data_set(components, measured, variables, rows, phases=("Liquid",), constraints=""):
    """Each row holds the variables, then the value as a number or as XML."""
    parts = [tag("Component", compound(number)) for number in components]
    parts += [tag("Property", tag("nPropNumber", 1), measured), constraints]
    parts += [tag("PhaseID", tag("ePhase", phase)) for phase in phases]
    parts += [tag("Variable", tag("nVarNumber", n), body) for n, body in enumerate(variables, 1)]
    for *state, value in rows:
        cells = [tag("VariableValue", tag("nVarNumber", n), tag("nVarValue", x)) for n, x in enumerate(state, 1)]
        value = value if str(value).startswith("<") else tag("nPropValue", value)
        parts.append(tag("NumValues", *cells, tag("PropertyValue", tag("nPropNumber", 1), value)))
    return tag("PureOrMixtureData", *parts)


def document(*data_sets):
    citation = tag("Citation", tag("sAuthor", "Author, A.[An]"), tag("sTitle", "Synthetic"), tag("sDOI", "10.0/none"))
    compounds = "".join(
        tag("Compound", compound(number), tag("sCommonName", name), tag("sFormulaMolec", formula))
        for number, (name, formula) in COMPOUNDS.items()
    )
    body = citation + compounds + "".join(data_sets)
    return f'<?xml version="1.0"?>\n<DataReport xmlns="http://www.iupac.org/namespaces/ThermoML">{body}</DataReport>'


@pytest.fixture
def save(tmp_path):
    def write(text):
        path = tmp_path / "synthetic.xml"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def read(save):
    return lambda *data_sets, **options: Read(save(document(*data_sets)), "thermoml", **options)


X = variable("Mole fraction", 2)
WATER = data_set([1], prop(DENSITY), [variable(T)], [(298.15, 997.0)], constraints=constraint(P, 101))
BUBBLE = data_set([1, 2], prop(VAPOR_PRESSURE), [variable(T), X], [(350, 0.1, 70), (350, 0.4, 90)], VLE)
VAPOUR = data_set([2, 1], prop("Mole fraction", "Gas", 2), [X, variable(T)], [(0.4, 350, 0.6), (0.1, 350, 0.45)], VLE)
UREA = data_set([1, 3], prop(DENSITY), [variable(T), variable("Molality, mol/kg", 3)], [(298.15, 1.0, 1012.4)])


def test_variables_and_constraints_give_the_state(read):
    result = read(WATER)
    (value,) = result.values
    assert (value.property, value.value, value.temperature_k, value.pressure_pa) == ("density", 997, 298.15, 101e3)
    assert (value.phase, value.origin, value.method, value.names) == ("liquid", "experimental", "Static", ["water"])
    assert result.source[:2] == ("10.0/none", "Author, A. Synthetic. doi:10.0/none")


@pytest.mark.parametrize("data_sets", [(BUBBLE, VAPOUR), (VAPOUR, BUBBLE)])
def test_pressure_and_vapour_composition_are_one_point(read, data_sets):
    result = read(*data_sets)
    assert result.row_count == 2
    (pressure,), (y,) = (result.where(key, pressure_pa=90e3) for key in ("equilibrium_pressure", "mole_fraction"))
    assert (pressure.value, y.value, y.row, y.temperature_k) == (90e3, 0.6, pressure.row, 350)
    assert y.composition == {("liquid", "ethanol", "mole_fraction"): 0.4, ("gas", "ethanol", "mole_fraction"): 0.6}


def test_a_measured_temperature_can_be_the_condition_of_another_data_set(read):
    boiling = data_set([1, 2], prop("Boiling temperature at pressure P, K"), [X], [(0.4, 350)], VLE, constraint(P, 90))
    result = read(VAPOUR, boiling)
    assert result.numbers("equilibrium_temperature", temperature_k=350, pressure_pa=90e3) == [350]
    assert result.numbers("mole_fraction", pressure_pa=90e3) == [0.6]
    assert result.numbers("mole_fraction", pressure_pa=None) == [0.45]


def test_repeated_experiments_stay_apart(read):
    result = read(BUBBLE, BUBBLE)
    assert result.row_count == 4
    assert {value.subject.series for value in result.values} == {"data set 1", "data set 2"}


@pytest.mark.parametrize(
    ("label", "phases", "key"),
    [
        (VAPOR_PRESSURE, VLE, "vapor_pressure"),
        (VAPOR_PRESSURE, ("Crystal", "Gas"), "sublimation_pressure"),
        ("Molar enthalpy of vaporization or sublimation, kJ/mol", ("Crystal", "Gas"), "enthalpy_of_sublimation"),
        ("Molar enthalpy of transition or fusion, kJ/mol", ("Crystal", "Liquid"), "enthalpy_of_fusion"),
        ("Molar enthalpy of transition or fusion, kJ/mol", ("Crystal 2", "Crystal 1"), "enthalpy_of_solid_transition"),
        ("Triple point temperature, K", ("Crystal 2", "Crystal 1", "Gas"), "solid_transition_temperature"),
        (DENSITY, VLE, "saturated_liquid_density"),
        ("Amount density, mol/m3", ("Gas", "Liquid"), "saturated_vapor_density"),
        (DENSITY, ("Liquid", "Air at 1 atmosphere"), "density"),
    ],
)
def test_the_phases_tell_the_property(read, label, phases, key):
    (value,) = read(data_set([1], prop(label, phases[0]), [variable(T)], [(270, 5)], phases)).values
    assert value.property == key
    assert value.phase is None or key != "vapor_pressure"


def test_every_property_name_has_a_catalogue_entry():
    tables = (thermoml.names._PROPERTIES, thermoml.names._OF_MIXTURE, thermoml.names._WITHOUT_LIQUID)
    assert {key for table in tables for key in table.values()} <= set(Options().properties)


def test_a_constant_has_no_state(read):
    (value,) = read(data_set([1], prop("Normal boiling temperature, K"), [], [(373.1,)], VLE)).values
    assert (value.value, value.temperature_k, value.pressure_pa, value.phase) == (373.1, None, None, None)


@pytest.mark.parametrize(
    ("kind", "assessment", "stated", "expected"),
    [
        ("PropUncertainty", "", tag("nStdUncertValue", ".3"), 300),
        ("PropUncertainty", tag("nCoverageFactor", 3), tag("nExpandUncertValue", 0.6), 200),
        ("CombinedUncertainty", tag("nCombUncertLevOfConfid", 95), tag("nCombExpandUncertValue", 0.6), 300),
        ("CombinedUncertainty", tag("nCombUncertLevOfConfid", 99), tag("nCombExpandUncertValue", 2.5758), 1000),
        ("PropUncertainty", "", tag("AsymStdUncert", tag("nPositiveValue", 1), tag("nNegativeValue", 2)), 2000),
        ("PropUncertainty", "", tag("nExpandUncertValue", 0.6), None),
    ],
)
def test_uncertainties_become_standard_ones(read, kind, assessment, stated, expected):
    rows = [(300, tag("nPropValue", 3.5) + tag(kind, stated))]
    result = read(data_set([1], prop(VAPOR_PRESSURE, extra=tag(kind, assessment)), [variable(T)], rows, VLE))
    assert result.values[0].uncertainty == (expected and approx(expected, rel=1e-4))
    assert bool(result.ignored) == (expected is None)


@pytest.mark.parametrize(
    ("method", "origin"),
    [
        (tag("Prediction", tag("ePredictionType", "Molecular dynamics")), "simulated"),
        (tag("Prediction", tag("ePredictionType", "Group contribution")), "estimated"),
        (tag("CriticalEvaluation", tag("SingleProp")), "reference"),
    ],
)
def test_origin_follows_the_method(read, method, origin):
    assert read(data_set([1], prop(DENSITY, method=method), [variable(T)], [(300, 996)])).values[0].origin == origin


def test_a_limit_is_a_bound_and_no_composition(read):
    rows = [(300, tag("PropLimit", tag("nPropUpperLimitValue", 0.01)))]
    (value,) = read(data_set([1, 3], prop("Mole fraction", of=3), [variable(T)], rows, ("Liquid", "Crystal"))).values
    assert (value.value, value.qualifier, value.composition) == (0.01, "upper_bound", {})


def test_a_solute_in_a_mixed_solvent(read):
    variables = [variable(T), variable("Solvent: Mass fraction", 2)]
    measured = prop("Mole fraction", of=3)
    (value,) = read(data_set([1, 2, 3], measured, variables, [(300, 0.5, 0.1)], ("Liquid", "Crystal"))).values
    fractions = {name: amount for (_, name, _), amount in value.composition.items()}
    assert fractions == approx({"urea": 0.1, "ethanol": 0.25301, "water": 0.64699}, rel=1e-4)


@given(st.floats(0, 20), st.floats(0.01, 0.99))
def test_a_solved_composition_gives_back_its_shares(molality, solvent_fraction):
    claims = [Claim(formula=formula) for _, formula in COMPOUNDS.values()]
    shares = [Share("molality", 2, (), molality), Share("solvent: mole fraction", 1, (), solvent_fraction)]
    _, x = composition(shares, claims)
    assert x[1] / (x[0] + x[1]) == approx(solvent_fraction)
    assert x[2] / (0.01801528 * x[0] + 0.04606844 * x[1]) == approx(molality, rel=1e-5, abs=1e-9)


def test_what_cannot_be_stored_is_listed(read):
    difference = tag("ePresentation", "Difference with the reference state, X-X(REF)")
    result = read(
        WATER,
        data_set([1], prop("Fluidity, 1/Pa/s"), [variable(T)], [(300, 1170)]),
        data_set([1], prop(DENSITY, extra=difference), [variable(T)], [(300, 2)]),
        data_set([1], prop(DENSITY, "Glass"), [variable(T)], [(100, 940)], ("Glass",)),
        data_set([1, 2], prop(DENSITY), [variable(T), variable("Volume fraction", 2)], [(300, 0.5, 920)]),
        data_set([1], prop(DENSITY), [variable(T)], [("warm", 990), (300, "NaN")]),
        tag("ReactionData"),
    )
    assert result.numbers("density") == [997]
    assert len(result.ignored) == 4
    assert '--map "Fluidity, 1/Pa/s=KEY"' in result.ignored["data set 2, Fluidity, 1/Pa/s"]
    assert len(result.problems) == 3
    assert "Volume fraction" in result.problems[0]


def test_a_property_can_be_mapped(read):
    tension = data_set([1], prop("Excess surface tension liquid-gas, N/m"), [variable(T)], [(300, 0.07)])
    result = read(tension, mapping={"Excess surface tension liquid-gas, N/m": "interfacial_tension"})
    assert result.numbers("interfacial_tension") == [0.07]
    with pytest.raises(ReadError, match=r"no values that can be stored.*Excess surface"):
        read(tension)


def test_truncated_files_and_entities_are_refused(save):
    with pytest.raises(ReadError, match="truncated"):
        Read(save(document(WATER)[:-30]), "thermoml")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(ReadError, match="DOCTYPE"):
        Read(save(f'<!DOCTYPE DataReport [<!ENTITY e0 "x">{entities}]><DataReport>&e9;</DataReport>'), "thermoml")


@given(st.data())
def test_a_document_with_elements_missing_or_garbled_raises_only_read_errors(tmp_path_factory, data):
    from xml.etree import ElementTree

    root = ElementTree.fromstring(document(WATER, BUBBLE, VAPOUR, UREA))
    for _ in range(data.draw(st.integers(1, 6))):
        element = data.draw(st.sampled_from(list(root.iter())[1:]))
        element.clear()
        element.text = data.draw(st.sampled_from(["", "1", "-2", "1e999", "Gas", T, "Mole fraction", "Molality, K"]))
    path = tmp_path_factory.getbasetemp() / "garbled.xml"
    path.write_bytes(ElementTree.tostring(root))
    try:
        (batch,) = thermoml.READER.read(InputFile(path, path.name), Options())
    except ReadError:
        return
    assert batch.values["value"].null_count == 0
