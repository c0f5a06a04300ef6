"""The model's own options."""

from tieline.models.options import Option

OPTIONS = (
    Option("recipe", "properties", "Train on property errors, or as in the paper.", ("properties", "paper")),
    Option("level", "", "Words in the level of theory of the profiles to use, if not the commonest."),
)
