"""The model's properties, and its own options: the variants that its paper compares."""

from tieline.models.options import SPLIT, Option

PROPERTIES = (
    "normal_boiling_temperature",
    "melting_temperature",
    "critical_temperature",
    "critical_pressure",
    "critical_volume",
    "enthalpy_of_vaporization_at_tb",
)
KERNELS = ("rq", "rbf", "matern12", "matern32", "matern52")
# The inputs beside Joback's melting point, by the paper's letters.
MELTING_INPUTS = {
    "a": ("mass",),
    "b": ("fusion",),
    "c": ("fusion per mass",),
    "d": ("mass", "fusion"),
    "e": ("mass", "fusion per mass"),
}

OPTIONS = (
    SPLIT,
    Option("structure", 3, "1: zero mean. 2: kernel on the molar mass alone. 3: around Joback. 4: linear mean.",
           (1, 2, 3, 4)),
    Option("kernel", "rq", "Rational quadratic, squared exponential or Matérn.", KERNELS),
    Option("ard", False, "A length scale per input."),
    Option("melting_inputs", "a", "Beside Joback's melting point. a: molar mass M. b: enthalpy of fusion H. c: H/M. "
           "d: M and H. e: M and H/M.", tuple(MELTING_INPUTS)),
)  # fmt: skip
