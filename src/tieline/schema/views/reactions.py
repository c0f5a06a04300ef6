"""Views of reactions, their species, and the solvents in which they run."""

from tieline.chem.properties.kinetics import SOLVENT_DESCRIPTORS
from tieline.schema.views.fragments import follow_merges, kept
from tieline.schema.views.view import View

# The part of a key that is blind to stereochemistry, as in `Reaction.pair_key`.
_PAIR_KEY = "substr(CASE WHEN r.content_key < r.reverse_key THEN r.content_key ELSE r.reverse_key END, 1, 24)"
# A solvent of one or two molecules in one row, the larger share first.
_IN_BRIEF = """(SELECT solvent_id, max(CASE WHEN turn = 1 THEN name END) AS solvent,
        max(CASE WHEN turn = 1 THEN smiles END) AS solvent_smiles,
        max(CASE WHEN turn = 2 THEN smiles END) AS cosolvent_smiles,
        max(CASE WHEN turn = 2 THEN mole_fraction END) AS cosolvent_mole_fraction
    FROM (SELECT solvent_id, name, smiles, mole_fraction,
        row_number() OVER (PARTITION BY solvent_id ORDER BY mole_fraction DESC, inchikey) AS turn FROM solvents) ranked
    GROUP BY solvent_id HAVING count(*) <= 2)"""

VIEWS = {
    "reactions": View(
        "One reaction in one direction",
        f"""SELECT r.reaction_id, r.reaction_smiles, back.reaction_id AS reverse_reaction_id,
            r.content_key AS reaction_key, {_PAIR_KEY} AS pair_key, n.n_reactants, n.n_products, n.is_ionic
        FROM reaction r
        LEFT JOIN reaction back ON back.content_key = r.reverse_key
        LEFT JOIN (
            SELECT c.reaction_id,
                CAST(sum(CASE WHEN c.role = 'reactant' THEN c.coefficient END) AS BIGINT) AS n_reactants,
                CAST(sum(CASE WHEN c.role = 'product' THEN c.coefficient END) AS BIGINT) AS n_products,
                count(CASE WHEN replace(replace(mo.formula, '+', ''), '-', '') <> mo.formula THEN 1 END) > 0 AS is_ionic
            FROM reaction_species c JOIN molecule mo ON mo.molecule_id = c.molecule_id GROUP BY c.reaction_id
        ) n ON n.reaction_id = r.reaction_id""",
    ),
    "species": View(
        "One reactant or product of a reaction",
        f"""SELECT c.reaction_id, c.role, CAST(sum(c.coefficient) AS BIGINT) AS coefficient, mo.inchikey, mo.name,
            mo.smiles
        FROM reaction_species c {follow_merges("molecule", "c.molecule_id")}
        JOIN molecules mo ON mo.molecule_id = {kept("molecule", "c.molecule_id")}
        GROUP BY c.reaction_id, c.role, mo.inchikey, mo.name, mo.smiles""",
    ),
    "solvent_descriptors": View(
        "One accepted value of a solvent's permittivity, Abraham descriptors or proticity",
        f"""SELECT s.solvent_id, m.inchikey, m.name, m.property, m.value, m.temperature_k, m.source, m.measurement_id
        FROM measurements m JOIN solvent s ON s.system_id = m.system_id
        WHERE m.property IN {SOLVENT_DESCRIPTORS} AND m.solvent_id IS NULL AND m.status = 'accepted'
            AND m.qualifier IS NULL AND COALESCE(m.phase, 'liquid') = 'liquid'
            AND (m.n_components = 1 OR m.n_components = (
                SELECT count(*) FROM solvent_component own
                JOIN composition c ON abs(c.mole_fraction - own.mole_fraction) < 1e-6
                {follow_merges("molecule", "c.molecule_id")}
                WHERE own.solvent_id = s.solvent_id AND c.point_id = m.point_id AND c.phase = 'liquid'
                    AND own.molecule_id = {kept("molecule", "c.molecule_id")}))""",
    ),
    "reaction_values": View(
        "One value of a reaction, with its solvent spelt out. Suspect and rejected values are here too: see status",
        f"""SELECT m.measurement_id, m.point_id, m.reaction_id, r.reaction_smiles, m.solvent_id, b.solvent,
            b.solvent_smiles, b.cosolvent_smiles, b.cosolvent_mole_fraction, m.temperature_k, m.property, m.value,
            m.unit, m.uncertainty, m.qualifier, {kept("solvent", "other.solvent_id")} AS reference_solvent_id,
            CASE WHEN rb.cosolvent_smiles IS NULL THEN rb.solvent_smiles END AS reference_solvent_smiles,
            m.origin, m.method, m.source, m.status
        FROM measurements m
        JOIN reaction r ON r.reaction_id = m.reaction_id
        LEFT JOIN {_IN_BRIEF} b ON b.solvent_id = m.solvent_id
        LEFT JOIN solvent other ON other.content_key = m.reference_state {follow_merges("solvent", "other.solvent_id")}
        LEFT JOIN {_IN_BRIEF} rb ON rb.solvent_id = {kept("solvent", "other.solvent_id")}""",
    ),
}
