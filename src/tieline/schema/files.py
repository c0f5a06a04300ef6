"""Original files and model files, kept under the SHA-256 of their content."""

import hashlib
import io
import os
import shutil
import uuid
from pathlib import Path
from typing import IO

from tieline.errors import TielineError


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def flush_to_disk(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, sha256: str) -> Path:
        return self._folder / sha256[:2] / sha256

    def keep_file(self, path: Path, sha256: str) -> None:
        with path.open("rb") as stream:
            self._keep(stream, sha256)

    def keep_bytes(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        self._keep(io.BytesIO(content), sha256)
        return sha256

    def read(self, sha256: str) -> bytes:
        path = self.path(sha256)
        if not path.exists() or sha256_of(path) != sha256:
            raise TielineError(f"{path} is missing or damaged. Use the data folder that wrote it, or restore the file")
        return path.read_bytes()

    def _keep(self, stream: IO[bytes], sha256: str) -> None:
        """The file is whole and on disk before the revision that names it commits."""
        target = self.path(sha256)
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            if sha256_of(partial) != sha256:
                raise TielineError("the file changed while it was being read")
            flush_to_disk(partial)
            partial.replace(target)
            flush_to_disk(target.parent, self._folder)
        finally:
            partial.unlink(missing_ok=True)
