"""Columns of reactions."""

COLUMNS = {
    "reaction_key": "Hash of the reaction's atom map and species. It is the same in every store",
    "pair_key": "What a reaction shares with its reverse and their stereoisomers. Splits are grouped by it",
    "n_reactants": "Number of reactant molecules",
    "n_products": "Number of product molecules",
    "is_ionic": "A reactant or product has a net charge",
    "solvent": "Name of the solvent, or of the larger share of a binary one",
    "solvent_smiles": "SMILES of the solvent, or of the larger share of a binary one. For more molecules, see solvents",
    "cosolvent_smiles": "SMILES of the smaller share of a binary solvent",
    "cosolvent_mole_fraction": "Mole fraction of the cosolvent",
    "reference_solvent_id": "The solvent in which a relative rate constant is 1",
    "reference_solvent_smiles": "SMILES of the reference solvent, if it is pure",
}
