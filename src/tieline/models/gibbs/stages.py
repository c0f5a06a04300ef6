"""Taking runs through their stages. A run's folder is all its state, so whatever stops it costs one stage at most."""

import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from tieline import progress
from tieline.errors import TielineError
from tieline.models.gibbs.inputs import SPECIES_FILE, SWEEPS_PER_STAGE, Job, species_files, stage_input, stage_name
from tieline.parallel import current_cluster, map_jobs

_COMPLETE = "Cassandra simulation complete"
_SCRIPT = f"""#!/bin/sh
# Runs the stages that are not complete.
cd "$(dirname "$0")" || exit 1
for input in stage*.inp; do
  grep -qs '{_COMPLETE}' "${{input%.inp}}.log" || "${{TIELINE_CASSANDRA:-cassandra.exe}}" "$input"
  grep -qs '{_COMPLETE}' "${{input%.inp}}.log" || exit 1
done
"""


class Stage(NamedTuple):
    """Files travel as text, since a cluster's workers share no folder with us."""

    name: str
    files: Mapping[str, str]


def find_cassandra() -> str | None:
    named = os.environ.get("TIELINE_CASSANDRA")
    found = shutil.which(named or "cassandra.exe")
    if named and not found:
        raise TielineError(f"TIELINE_CASSANDRA is {named}, which is not a program; set it to the path of cassandra.exe")
    return found and str(Path(found).absolute())


def last_stage(sweeps: int) -> int:
    return math.ceil(sweeps / SWEEPS_PER_STAGE)


def write_inputs(folder: Path, job: Job, sweeps: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "run.sh").exists():
        _write(folder, species_files(job) | {"run.sh": _SCRIPT})
    names = {stage: f"{stage_name(stage)}.inp" for stage in range(last_stage(sweeps) + 1)}
    _write(folder, {name: stage_input(job, stage) for stage, name in names.items() if not (folder / name).exists()})


def _write(folder: Path, files: Mapping[str, str]) -> None:
    """Each file appears whole, and after those before it."""
    for name, text in files.items():
        partial = folder / f".{name}.{os.getpid()}"
        partial.write_text(text)
        partial.replace(folder / name)


def _log(folder: Path, stage: int) -> str:
    path = folder / f"{stage_name(stage)}.log"
    return path.read_text(errors="replace") if path.exists() else ""


def stages_done(folder: Path, first: int = 0) -> int:
    while _COMPLETE in _log(folder, first):
        first += 1
    return first


def why_stopped(folder: Path) -> str | None:
    """What Cassandra said when it gave the run up. Trying again would end the same way."""
    found = re.search(r"\*ERROR\*+(.*?)This error occurred", _log(folder, stages_done(folder)), re.DOTALL)
    return " ".join(found[1].split()) if found else None


def run_stage(stage: Stage) -> dict[str, str]:
    """The files that Cassandra wrote, its log last."""
    program = find_cassandra()
    if program is None:
        raise TielineError("a worker lacks Cassandra: put cassandra.exe on its PATH, or in TIELINE_CASSANDRA")
    with tempfile.TemporaryDirectory(prefix="tieline-cassandra-") as name:
        folder = Path(name)
        _write(folder, stage.files)
        # Separate runs use the cores better than Cassandra's threads do, and one thread repeats exactly.
        ended = subprocess.run(
            [program, f"{stage.name}.inp"],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        kept = (path for ending in ("prp", "chk", "log") for path in sorted(folder.glob(f"{stage.name}*.{ending}")))
        written = {path.name: path.read_text(errors="replace") for path in kept}
    if not re.search(f"{_COMPLETE}|This error occurred", written.get(f"{stage.name}.log", "")):
        said = " ".join((ended.stdout + ended.stderr).split())[-300:]
        raise TielineError(f"Cassandra broke off with status {ended.returncode}; try again to resume. It said: {said}")
    return written


def advance(folders: Iterable[Path], sweeps: int, cores: int | None = None) -> None:
    """Take the runs to `sweeps`, a stage of each at a time. One that Cassandra gives up is left where it is."""
    end = last_stage(sweeps) + 1
    done = {folder: stages_done(folder) for folder in folders if not why_stopped(folder)}
    total = sum(max(end - count, 0) for count in done.values())
    with progress.bar("Simulating") as report:
        while due := [(folder, stage) for folder, stage in done.items() if stage < end]:
            for (folder, stage), written in zip(due, _spread((_stage(*item) for item in due), cores), strict=True):
                _write(folder, written)
                if stages_done(folder, stage) > stage:
                    done[folder] += 1
                    (folder / f"{stage_name(stage - 1)}.chk").unlink(missing_ok=True)
                else:
                    del done[folder]
                report(1 - sum(max(end - count, 0) for count in done.values()) / total)


def _stage(folder: Path, stage: int) -> Stage:
    names = [SPECIES_FILE, f"{stage_name(stage)}.inp", *(path.name for path in folder.glob("fragment*.dat"))]
    names += [f"{stage_name(stage - 1)}.chk"] if stage else []
    return Stage(stage_name(stage), {name: (folder / name).read_text() for name in names})


def _spread(stages: Iterable[Stage], cores: int | None) -> Iterator[dict[str, str]]:
    if current_cluster():
        return map_jobs(run_stage, stages)
    return Parallel(n_jobs=cores or -1, prefer="threads", return_as="generator")(map(delayed(run_stage), stages))
