"""The part of the Python API that computes states of fluids and blends."""

from tieline.api.base import Base


class Fluids(Base):
    pass
