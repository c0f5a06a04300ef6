"""The options of `tieline train potential`."""

from tieline.models.options import Option

OPTIONS = (
    Option("epochs", 300, "Passes over the training geometries."),
    Option("modules", 4, "Rounds of message passing."),
    Option("batch_size", 16, "Geometries in each step."),
    Option("device", "auto", "Where to train. auto takes a GPU if torch finds one.", ("auto", "cpu", "gpu")),
)
