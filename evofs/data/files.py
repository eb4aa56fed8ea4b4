"""Finding the files in a folder, and the recordings that a list names."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from unicodedata import normalize

from evofs.data.audio import SUFFIXES


def is_audio(path: str | Path) -> bool:
    return PurePosixPath(path).suffix.lower() in SUFFIXES


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder in a fixed order, through links, without what systems hide there."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return [path for path in found if path.is_file() or not path.exists()]


def _refuse_unreadable(error: OSError) -> None:
    """A subfolder that cannot be listed may be a whole class."""
    if isinstance(error, PermissionError) and Path(error.filename).name != "lost+found":
        raise error


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if is_audio(path)]


class Names:
    """Looks up a name as another machine or tool wrote it.

    Two names agree when one is the tail of the other, apart from letter case, the kind of slash, the way
    accents are stored, and an audio ending that only one has. So `a/1.wav` never agrees with `b/1.wav`.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem = defaultdict(list)
        for name in dict.fromkeys(names):
            parts = _parts(name)
            self._by_stem[parts[-1]].append((name, parts))

    def find(self, name: str) -> list[str]:
        """Return the known names that agree best. More than one means that the name is ambiguous."""
        parts = _parts(name)
        agreement = {
            known: (known == name, shared, len(other) == len(parts), _ending(known) == _ending(name))
            for known, other in self._by_stem.get(parts[-1], [])
            if other[-(shared := min(len(other), len(parts))) :] == parts[-shared:]
        }
        best = max(agreement.values(), default=None)
        return [known for known, score in agreement.items() if score == best]


class Recordings:
    """The audio below a folder. It is searched only for a name that does not lead straight to a file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def locate(self, name: str) -> str:
        """Return an absolute path, which is the name as written where no single recording fits."""
        written = os.path.normpath(self._folder / os.path.expanduser(name.replace("\\", "/")))  # noqa: PTH111
        if os.path.isfile(written):  # noqa: PTH113 (Path.is_file raises on an overlong name.)
            return written
        found = self._names.find(name)
        return os.path.normpath(self._folder / found[0]) if len(found) == 1 else written

    @cached_property
    def _names(self) -> Names:
        return Names(path.relative_to(self._folder).as_posix() for path in audio_files(self._folder))


def _parts(name: str) -> list[str]:
    *folders, last = PureWindowsPath(normalize("NFC", name).casefold()).parts or ("",)
    return [*folders, last.removesuffix(_ending(last))]


def _ending(name: str) -> str:
    return PurePosixPath(name).suffix.lower() if is_audio(name) else ""
