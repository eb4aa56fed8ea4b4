"""The folder of a run that was given no --out."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evofs.cli.console import say
from evofs.cli.options import Folder
from evofs.core.errors import EvofsError

_HOME = Path("runs")


@contextmanager
def run_folder(command: str, folder: Folder) -> Iterator[Path]:
    """Yield --out, or runs/COMMAND-N: the newest one to resume, and otherwise the next."""
    from evofs.workflows.runs import is_unfinished

    out = folder.out or (_newest(command) if folder.resume else _claim(command))
    try:
        yield out
    except BaseException as error:
        if folder.out is None:
            with suppress(OSError):  # only what a refused run left empty
                out.rmdir()
                _HOME.rmdir()
        if not isinstance(error, EvofsError) and is_unfinished(out):
            say(f"To finish this run, repeat the command with --resume --out {shlex.quote(str(out))}")
        raise


def _last_number(command: str) -> int:
    endings = [path.name.removeprefix(f"{command}-") for path in _HOME.glob(f"{command}-*")]
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


def _newest(command: str) -> Path:
    if not (number := _last_number(command)):
        raise EvofsError(f"There is no run of {command} in {_HOME}/ to resume. Name its folder with --out.")
    return _HOME / f"{command}-{number}"


def _claim(command: str) -> Path:
    """Making the folder is the claim, so jobs that start together get a folder each."""
    _HOME.mkdir(exist_ok=True)
    while True:
        out = _HOME / f"{command}-{_last_number(command) + 1}"
        with suppress(FileExistsError):
            out.mkdir()
            return out
