"""Putting a finished bundle in its folder. Only an earlier bundle is ever replaced."""

import ctypes
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tieline.errors import TielineError
from tieline.schema.files import flush_to_disk
from tieline.schema.locks import locked
from tieline.warehouse.bundle import DESCRIPTOR, PATH, README

_AT_FDCWD, _EXCHANGE = -100, 2
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def descriptor_in(folder: Path) -> dict[str, Any] | None:
    """None unless tieline wrote one there."""
    try:
        descriptor = json.loads((folder / DESCRIPTOR).read_bytes())
        paths = [resource["path"] for resource in descriptor["resources"]]
        is_ours = isinstance(descriptor["tieline"], dict) and all(isinstance(path, str) for path in paths)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return descriptor if is_ours else None


def _paths_in(folder: Path) -> list[Path]:
    descriptor = descriptor_in(folder)
    names = [DESCRIPTOR, README, *(r["path"] for r in descriptor["resources"])] if descriptor else []
    return [Path(name) for name in names if PATH.fullmatch(name)]


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step. Linux can, but not on every file system."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(renameat2 and renameat2(_AT_FDCWD, os.fsencode(one), _AT_FDCWD, os.fsencode(other), _EXCHANGE) == 0)


class Place:
    """The folder of a bundle. `lock` is a file that exports hold for the moments in which they move things."""

    def __init__(self, folder: Path, lock: Path) -> None:
        self._folder = folder
        self._lock = lock
        is_fixed = folder.is_mount() or (folder.exists() and not os.access(folder.parent, os.W_OK))
        # Swapping the working folder would strand the user's shell.
        self._must_stay = is_fixed or Path.cwd().is_relative_to(folder)
        self._prefix = f".{folder.name[:100]}.partial-"

    def prepare(self) -> None:
        """Clear up after exports that were killed, and refuse a folder that holds anything else."""
        with locked(self._lock):
            for parent in filter(Path.is_dir, (self._folder.parent, self._folder)):
                for work in filter(self._is_work, list(parent.iterdir())):
                    with locked(work / "lock", wait=False) as is_abandoned:
                        if is_abandoned and parent == self._folder and (work / "old").exists():
                            self._swap_contents(work)
                    if is_abandoned:
                        shutil.rmtree(work, ignore_errors=True)
            self._refuse_foreign_files()

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yields an empty folder, whose content takes the place of the bundle if all goes well."""
        work = (self._folder if self._must_stay else self._folder.parent) / f"{self._prefix}{uuid.uuid4().hex}"
        with ExitStack() as held:
            with locked(self._lock):
                held.enter_context(locked(work / "lock"))
            # A swap that was begun and not finished is left for the next export.
            held.callback(lambda: None if (work / "old").exists() else shutil.rmtree(work, ignore_errors=True))
            (work / "new").mkdir()
            yield work / "new"
            flush_to_disk(*(work / "new").rglob("*"), work / "new")
            with locked(self._lock):
                self._refuse_foreign_files()
                (self._swap_contents if self._must_stay else self._swap_folder)(work)
                flush_to_disk(work.parent)
            shutil.rmtree(work, ignore_errors=True)

    def _is_work(self, path: Path) -> bool:
        return path.name.startswith(self._prefix) and (path / "lock").exists()

    def _refuse_foreign_files(self) -> None:
        if not self._folder.exists():
            return
        if not self._folder.is_dir():
            raise TielineError(f"{self._folder} is a file: name a new or empty folder")
        ours = {self._folder / path for path in _paths_in(self._folder)}
        our_folders = {path.parent for path in ours}
        waiting = [path for path in self._folder.iterdir() if not self._is_work(path)]
        for path in waiting:
            if path.is_dir() and not path.is_symlink() and path in our_folders:
                waiting += path.iterdir()
            elif path.is_dir() or (path not in ours and path.name not in _LITTER):
                raise TielineError(
                    f"{self._folder} holds files that are not from an earlier export, such as "
                    f"{path.relative_to(self._folder)}: name a new or empty folder"
                )

    def _swap_folder(self, work: Path) -> None:
        if self._folder.exists():
            # Whoever was given the folder, or kept out of it, still is.
            shutil.copymode(self._folder, work / "new")
            if _exchange(work / "new", self._folder):
                return
            self._folder.rename(work / "old")
        (work / "new").rename(self._folder)

    def _swap_contents(self, work: Path) -> None:
        """The descriptor is the first to go and the last to come. After a kill, calling this again finishes it."""
        if (work / "new").exists():
            (work / "old").mkdir(exist_ok=True)
            ours = _paths_in(self._folder) or _paths_in(work / "old")
            for name in dict.fromkeys(path.parts[0] for path in ours):
                if (self._folder / name).exists():
                    (self._folder / name).rename(work / "old" / name)
            (work / "new").rename(work / "ready")
        for path in sorted((work / "ready").iterdir(), key=lambda path: path.name == DESCRIPTOR):
            path.rename(self._folder / path.name)
