"""Structure and spectra."""

from math import inf

from tieline.chem.properties.definition import Property

PROPERTIES = (
    Property("radial_distribution", "1", "Curve of g(r): the density of pairs at a distance, over the mean", 0, inf),
    Property("infrared_transmittance", "1", "Curve of the fraction of light that passes, by wavenumber", 0, 1.5),
    Property("infrared_absorbance", "1", "Curve of decadic absorbance, by wavenumber", -1, inf),
    Property("infrared_line_shape", "1",
             "Curve of a dipole's power spectrum times 1 - exp(-hcv/kT), relative to its highest band", 0, inf),
    Property("infrared_relative_absorbance", "1",
             "Curve of a dipole's power spectrum times wavenumber squared, relative to its highest band", 0, inf),
    Property("van_der_waals_scale", "1", "Factor on a solute's Lennard-Jones sigmas, fitted to experiment", 0.5, 2),
)  # fmt: skip
