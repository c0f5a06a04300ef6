"""Sigma-profile files, and the index of the VT-2005 collection of them."""

from collections.abc import Iterator

from tieline.etl.batch import Batch
from tieline.etl.readers.base import InputFile, Options, Reader
from tieline.etl.readers.sigma_profile.profile import add_profiles, is_profile, read_profile
from tieline.etl.readers.sigma_profile.vt2005 import is_index, read_index

__all__ = ["READER", "add_profiles"]


def read(file: InputFile, options: Options) -> Iterator[Batch]:
    yield read_index(file) if is_index(file) else read_profile(file, options)


READER = Reader("sigma_profile", 1, lambda file: is_index(file) or is_profile(file), read)
