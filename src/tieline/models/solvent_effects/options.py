"""The options of `tieline train solvent-effects`."""

from tieline.models.options import Option

NAME = "solvent-effects"
FOLDS = 5

OPTIONS = (
    Option("split", "reaction", "What is held out and scored.", ("reaction", "solvent", "none")),
    Option("fold", 0, "Which fifth is held out, from 0 to 4."),
    Option("ensemble", 4, "How many networks to train and average."),
    Option("epochs", 100, "Passes over the reactions."),
    Option("width", 96, "Units in each layer of a new network."),
    Option("base", "", "Fine-tune this version, such as solvent-effects:1."),
    Option("feature", (), "More inputs about the solvent: rdkit, or a descriptor such as relative_permittivity."),
)

# What a checkpoint of Chemprop does not record about its training.
HYDROGENS = ("none", "moving", "all")
REACTION_MODES = tuple(f"{mode}{end}" for mode in ("reac_diff", "reac_prod", "prod_diff") for end in ("", "_balance"))
