"""The Berlin Database of Emotional Speech: its file names, and its download."""

import os
import re
import zlib
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from evofs.core import limits
from evofs.core.cache import cache_folder
from evofs.core.errors import EvofsError

NAME = re.compile(r"(?P<group>\d\d)[ab]\d\d(?P<label>[WLEAFTN])[a-z]")
# The letters begin the German words.
EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
URL = "http://emodb.bilderbar.info/download/download.zip"
# Of the 535 clips, not of the archive, so that any mirror will do. In a shell: sha256sum *.wav | sha256sum
CLIPS_SHA256 = "584ee8b74109ed90cbde079a5997d4299859327b106933933dd0881670cd2fcf"
_CURE = "Fetch the corpus yourself and give its folder with --root."


def download_berlin() -> Path:
    """Return the folder of the downloaded clips, fetching them the first time."""
    folder = cache_folder() / "berlin"
    if folder.is_dir():
        return folder
    url = os.environ.get("EVOFS_BERLIN_URL") or URL
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            archive, clips = Path(scratch, "berlin.zip"), Path(scratch, "berlin")
            _fetch(url, archive)
            _unpack(archive, clips)
            if clips_digest(clips) != CLIPS_SHA256:
                raise EvofsError(f"The clips from {url} do not have the Berlin corpus's checksum. {_CURE}")
            clips.rename(folder)
    except (OSError, BadZipFile, zlib.error) as error:
        # Another process may have finished first.
        if not folder.is_dir():
            raise EvofsError(f"Berlin could not be downloaded from {url} ({error}). {_CURE}") from error
    return folder


def clips_digest(folder: Path) -> str:
    lines = (
        f"{sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in sorted(folder.glob("*.wav"))
    )
    return sha256("".join(lines).encode()).hexdigest()


class _SizeGuard:
    """Takes the place of pooch's progress bar, to stop a download that passes the limit."""

    total = received = 0

    def update(self, size: int) -> None:
        self.received += size
        limits.ARCHIVE_BYTES.check(max(self.total, self.received), "The download")

    def reset(self) -> None:
        self.received = 0

    close = reset


def _fetch(url: str, archive: Path) -> None:
    import pooch

    pooch.HTTPDownloader(progressbar=_SizeGuard(), chunk_size=1 << 16, timeout=60)(url, archive, None)


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    with ZipFile(archive) as zipped:
        limits.ARCHIVE_BYTES.check(sum(each.file_size for each in zipped.infolist()), "The unpacked download")
        for member in map(PurePosixPath, zipped.namelist()):
            if member.suffix == ".wav" and NAME.fullmatch(member.stem):
                (folder / member.name).write_bytes(zipped.read(str(member)))
