"""The part of the Python API that computes sigma profiles."""

from tieline.api.base import Base


class Profiles(Base):
    pass
