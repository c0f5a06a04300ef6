"""Checks on solvation quantities of activation, after Chung and Green, Chem. Sci. 15, 2410 (2024)."""

from tieline.chem.solvents import MOLAR_STANDARD_STATE
from tieline.etl.quality.findings import store_findings
from tieline.etl.quality.scope import Step
from tieline.schema.store import Store

VERSIONS = {"activation_cutoff": 1, "reverse_missing": 1, "reverse_mismatch": 1}
MEMORY_LIMIT = "1500MB"

_MOLAR = "1 ?(M|(?i:mol/L|mol/dm3))( gas| solution| liquid| solvent)?"
_BOTH_MOLAR = f"(?i:(reference|standard) state( is|:) )?{_MOLAR}(( to|,| and) {_MOLAR})?"
STATE = f"""CASE WHEN standard_state ISNULL OR standard_state = 'unknown' THEN ''
    WHEN standard_state = '{MOLAR_STANDARD_STATE}' OR regexp_full_match(standard_state, '{_BOTH_MOLAR}')
    THEN '{MOLAR_STANDARD_STATE}' ELSE standard_state END"""
"""A value's standard state, with one spelling for 1 mol/L in both phases, and empty if it is not known."""

_ACTIVATION = ("activation_solvation_free_energy", "activation_solvation_enthalpy")
_OF_SOLUTES = ("solvation_free_energy", "solvation_enthalpy")
_STEP = Step("check reactions", str(VERSIONS), f"property IN {_ACTIVATION + _OF_SOLUTES}", "reaction")

# The limits are in kcal/mol, the paper's unit: its cut-offs for fine-tuning and for pre-training, and how far a cycle
# may be from closing with solutes from the same source and from another.
_VALUES = f"""
    limits(is_enthalpy, quantity, unusual, absurd, own_gap, other_gap) AS (
        VALUES (false, 'free energy', 10, 40, 0.5, 1.5), (true, 'enthalpy', 18, 56, 1.0, 3.0)),
    given AS MATERIALIZED (
        SELECT measurement_id, point_id, reaction_id, solvent_id, round(temperature_k) AS kelvin, source_id,
            property = '{_ACTIVATION[1]}' AS is_enthalpy, value / 4184 AS kcal, origin = 'simulated' AS is_simulated,
            {STATE} = '{MOLAR_STANDARD_STATE}' AS is_molar, {STATE} = '' AS is_unstated
        FROM measurements JOIN load USING (load_id)
        WHERE property IN {_ACTIVATION} AND status <> 'rejected' AND qualifier IS NULL AND {{scope}})"""
# The paper drops a reaction and solvent for either quantity. Its limits are for neutral species.
_CUTOFFS = """
    excess AS MATERIALIZED (
        SELECT point_id, bool_or(abs(kcal) > absurd) AS is_absurd, arg_max(
            printf('the solvation %s of activation is %.4g kcal/mol, beyond the limit of %d for neutral reactions',
                quantity, kcal, if(abs(kcal) > absurd, absurd, unusual)), abs(kcal) / absurd + (abs(kcal) > absurd)::INT
            ) AS message
        FROM given JOIN limits USING (is_enthalpy) JOIN reactions USING (reaction_id)
        WHERE abs(kcal) > unusual AND NOT is_ionic GROUP BY 1),
    activation_cutoff AS (
        SELECT measurement_id, if(is_absurd, 'suspect', 'warning') AS severity, message
        FROM given JOIN excess USING (point_id))"""
# A source that samples its solvents at random seldom has both directions in the same one, and is not at fault.
_MISSING = """
    run AS MATERIALIZED (SELECT DISTINCT source_id, reaction_id, solvent_id FROM given WHERE is_simulated),
    lone AS MATERIALIZED (
        SELECT source_id, run.reaction_id, solvent_id, reverse_reaction_id FROM run JOIN reactions USING (reaction_id)
        WHERE NOT EXISTS (FROM run back WHERE back.reaction_id = reverse_reaction_id
            AND back.source_id = run.source_id AND back.solvent_id = run.solvent_id)),
    run_count AS (SELECT source_id, reaction_id, count(*) AS n FROM run GROUP BY ALL),
    lacking AS (
        SELECT source_id, reaction_id, has_reverse FROM (
            SELECT lone.source_id, lone.reaction_id, count(*) AS n_lone, max(back.n) AS n_back,
                n_back NOTNULL AS has_reverse
            FROM lone LEFT JOIN run_count back
                ON back.source_id = lone.source_id AND back.reaction_id = reverse_reaction_id GROUP BY 1, 2)
        JOIN run_count USING (source_id, reaction_id) WHERE NOT has_reverse OR 2 * (n - n_lone) > least(n, n_back)),
    reverse_missing AS (
        SELECT measurement_id, 'warning' AS severity,
            'the source has no result for the reverse reaction' || if(has_reverse, ' in this solvent', '') AS message
        FROM given SEMI JOIN lone USING (source_id, reaction_id, solvent_id) JOIN lacking USING (source_id, reaction_id)
        WHERE is_simulated)"""
# The transition state cancels: forward less reverse is the products' solvation less the reactants'. So does the
# standard state, where the number of molecules stays the same.
_CYCLES = f"""
    solute AS (
        SELECT inchikey, solvent_id, round(temperature_k) AS kelvin, property = '{_OF_SOLUTES[1]}' AS is_enthalpy,
            source_id AS witness, {STATE} AS state, median(value) / 4184 AS kcal
        FROM measurements JOIN load USING (load_id)
        WHERE property IN {_OF_SOLUTES} AND status = 'accepted' AND qualifier IS NULL AND origin <> 'estimated'
        GROUP BY ALL),
    part AS (
        SELECT reaction_id, inchikey, if(role = 'product', coefficient, -coefficient) AS gained,
            count(*) OVER (PARTITION BY reaction_id) AS n_parts
        FROM species WHERE {{scope}}),
    expected AS (
        SELECT reaction_id, solvent_id, kelvin, is_enthalpy, witness, state, sum(gained * kcal) AS change,
            sum(gained) = 0 AS keeps_count
        FROM part JOIN solute USING (inchikey) GROUP BY ALL HAVING count(*) = max(n_parts)),
    sane AS NOT MATERIALIZED (FROM given WHERE point_id NOT IN (SELECT point_id FROM excess WHERE is_absurd)),
    cycle AS (
        SELECT ahead.measurement_id, ahead.is_enthalpy, ahead.kcal - back.kcal AS difference, change,
            witness = ahead.source_id AND (keeps_count OR ahead.is_molar AND state <> '') AS is_own
        FROM sane ahead JOIN expected USING (reaction_id, solvent_id, kelvin, is_enthalpy)
        JOIN reactions USING (reaction_id)
        JOIN sane back ON back.reaction_id = reverse_reaction_id AND back.solvent_id = ahead.solvent_id
            AND back.kelvin = ahead.kelvin AND back.is_enthalpy = ahead.is_enthalpy AND back.source_id = ahead.source_id
        WHERE keeps_count OR state IN ('', '{MOLAR_STANDARD_STATE}') AND (ahead.is_molar OR ahead.is_unstated)
        QUALIFY row_number() OVER (
            PARTITION BY ahead.measurement_id ORDER BY is_own DESC, abs(difference - change), change) = 1),
    reverse_mismatch AS (
        SELECT measurement_id, if(is_own, 'suspect', 'warning') AS severity,
            printf('forward less reverse is %.2f kcal/mol, but the solvation %s of products less reactants is %.2f',
                difference, quantity, change) AS message
        FROM cycle JOIN limits USING (is_enthalpy) WHERE abs(difference - change) > if(is_own, own_gap, other_gap))"""
_FINDINGS = f"WITH {_VALUES}, {_CUTOFFS}, {_MISSING}, {_CYCLES} " + " UNION ALL ".join(
    f"SELECT measurement_id, '{rule}' AS rule, severity, message FROM {rule}" for rule in VERSIONS
)


def has_reactions(store: Store) -> bool:
    with store.reading() as connection:
        return connection.exec_driver_sql("SELECT 1 FROM reaction LIMIT 1").first() is not None


def check_reactions(store: Store, everything: bool = False) -> None:
    with _STEP.running(store, everything, memory_limit=MEMORY_LIMIT) as (revision, warehouse, scope):
        if scope:
            found = warehouse.arrow(_FINDINGS.format(scope=scope.has_subject), scope=scope.table)
            store_findings(revision, warehouse, scope, VERSIONS, found)
