"""Structure, spectra and hydration free energies from molecular dynamics."""
