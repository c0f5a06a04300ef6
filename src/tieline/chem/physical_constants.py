"""In SI units, for the modules that must load without SciPy."""

ELEMENTARY_CHARGE = 1.602176634e-19
GAS_CONSTANT = 8.314462618
