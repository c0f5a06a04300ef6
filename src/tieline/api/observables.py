"""The part of the Python API for structure, spectra and hydration from simulations."""

from tieline.api.base import Base


class Observables(Base):
    pass
