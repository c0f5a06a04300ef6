"""Trajectories, which give nothing without a topology and a choice of atoms."""

import re
from collections.abc import Iterator

from tieline.errors import ReadError
from tieline.etl.batch import Batch
from tieline.etl.readers.base import InputFile, Options, Reader

_FORMATS = {
    "a DCD": re.compile(rb"(?:T\0\0\0|\0\0\0T)CORD"),
    "a GROMACS XTC": re.compile(rb"\0\0\x07[\xcb\xe7]"),
    "a GROMACS TRR": re.compile(rb"\0\0\x07\xc9.{8}GMX_trn", re.DOTALL),
    "an Amber NetCDF": re.compile(rb"CDF[\x01\x02].{0,2000}AMBER", re.DOTALL),
    "a LAMMPS": re.compile(rb"ITEM: (?:TIMESTEP|UNITS|TIME)\b"),
}


def _format(file: InputFile) -> str | None:
    return next((name for name, start in _FORMATS.items() if start.match(file.head_bytes)), None)


def _read(file: InputFile, options: Options) -> Iterator[Batch]:
    raise ReadError(
        f"it is {_format(file)} trajectory, which lacks its topology, its molecule and the atoms to pair. Give them to:"
        " tieline observe rdf TRAJECTORY --topology FILE --molecule ID --temperature K --pair SELECTION SELECTION"
    )


READER = Reader("trajectory", 1, lambda file: _format(file) is not None, _read)
