"""Work that is a whole process, from Python's start to its exit."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timed.clock import Skipped, Work


def evofs(words: str, empty: str | None = "EVOFS_CACHE") -> Work:
    """An evofs command. The variable `empty` names a folder that is new each time."""

    def run() -> None:
        with TemporaryDirectory() as folder:
            _python(
                "-m", "evofs", *words.split(), **{"EVOFS_CACHE": "cache"} | ({empty: folder} if empty else {})
            )

    return run


def plain(*words: object) -> Work:
    """A function of plain.py."""
    where = {"PYTHONPATH": str(Path(__file__).parents[1])}
    return lambda: Skipped(*map(float, _python("-m", "timed.plain", *map(str, words), **where).split()))


def _python(*words: str, **variables: str) -> str:
    done = subprocess.run(
        [sys.executable, *words], env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise ChildProcessError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout
