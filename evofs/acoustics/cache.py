"""Finished measurements on disk, one checksummed file each, so that processes share them with no lock."""

import json
import uuid
import zlib
from dataclasses import dataclass
from hashlib import file_digest, sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from evofs.acoustics.measure import Clip, Measurement
from evofs.acoustics.recipes import Recipe
from evofs.core.cache import cache_folder
from evofs.core.errors import EvofsError

# Raise this with any change to the values that a recipe gives.
_REVISION = 1
_LIBRARIES = {
    "praat": ["praat-parselmouth"],
    "opensmile": ["opensmile"],
    "encoder": ["transformers", "torch"],
}


@dataclass(frozen=True)
class Cache:
    """The entries of one recipe under one set of library versions."""

    folder: Path

    @classmethod
    def of(cls, recipe: Recipe) -> "Cache":
        versions = [_version(name) for name in ["av", "soxr", *_LIBRARIES.get(recipe.kind, [])]]
        key = _key(_REVISION, recipe.kind, recipe.rate, recipe.settings, versions, _model_files(recipe))
        return cls(cache_folder() / "features" / f"{recipe.kind}-{key}")

    def columns(self) -> list[str] | None:
        entry = self._read("columns")
        return entry[0] if entry else None

    def keep_columns(self, columns: list[str]) -> None:
        self._write("columns", columns, b"")

    def measurement(self, key: str) -> Measurement | None:
        entry = self._read(key)
        return Measurement(np.frombuffer(entry[1], "<f4"), *entry[0]) if entry else None

    def keep(self, key: str, measured: Measurement) -> None:
        facts = [measured.digest, measured.seconds, measured.kept]
        self._write(key, facts, measured.values.astype("<f4").tobytes())

    def _read(self, key: str) -> tuple[Any, bytes] | None:
        try:
            entry = (self.folder / key[:2] / key).read_bytes()
        except OSError:
            return None
        if entry[:4] != _checksum(key, entry[4:]):
            return None
        facts, _, values = entry[4:].partition(b"\n")
        return json.loads(facts), values

    def _write(self, key: str, facts: Any, values: bytes) -> None:
        """The checksum finds what a power cut loses, so entries are not flushed to the disk."""
        body = json.dumps(facts).encode() + b"\n" + values
        scratch = self.folder / key[:2] / f".{uuid.uuid4().hex}"
        try:
            scratch.parent.mkdir(parents=True, exist_ok=True)
            scratch.write_bytes(_checksum(key, body) + body)
            scratch.replace(scratch.with_name(key))
        except OSError as error:
            raise EvofsError(
                f"The cache in {self.folder} cannot be written ({error.strerror}). "
                "Free some space, or set EVOFS_CACHE to another folder."
            ) from error


def clip_keys(clips: list[Clip]) -> list[str | None]:
    """Return a key for each clip's bytes and times, or None where its file cannot be read."""
    contents = {file: _content(file) for file in {clip.file for clip in clips}}
    return [contents[clip.file] and _key(contents[clip.file], clip.start, clip.end) for clip in clips]


def _content(file: str) -> str | None:
    try:
        with Path(file).open("rb") as opened:
            return file_digest(opened, sha256).hexdigest()
    except OSError:
        return None


def _key(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _checksum(key: str, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(4)


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def _model_files(recipe: Recipe) -> list[tuple[str, int, int]]:
    """A folder's weights can be trained further under the same name."""
    if recipe.kind != "encoder" or recipe.settings["revision"]:
        return []
    paths = sorted(Path(recipe.settings["model"]).glob("*.*"))
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
