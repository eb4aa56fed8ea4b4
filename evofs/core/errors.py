"""The one error type for a user's mistake, and the messages that many places share."""

from collections.abc import Collection
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class EvofsError(ValueError):
    """Bad input or settings. The message names the cause and, where there is one, the cure."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise EvofsError(
            f'This needs {error.name}. Install it from the evofs folder with: pip install ".[{extra}]"'
        ) from error


def unknown(kind: str, name: object, known: Collection[object]) -> EvofsError:
    """The error for a name that is not among the known ones, with the likeliest intended."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    if close:
        return EvofsError(f"There is no {kind} {name!r}. Did you mean {by_folded[close[0]]!r}?")
    shown = ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
    return EvofsError(f"There is no {kind} {name!r}. Choose from: {shown}.")
