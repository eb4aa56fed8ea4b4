"""Text files as people save them. Libraries find the encoding and the separator."""

from pathlib import Path

from evofs.core import limits
from evofs.core.errors import EvofsError

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 1 << 14


def decoded(data: bytes) -> str:
    """Follow a byte-order mark, or else take the first encoding that fits. Every line ends in a line feed."""
    from bs4 import UnicodeDammit

    # The line feed spares an empty file the library's complaint that nothing could be decoded.
    text = UnicodeDammit(data or b"\n", user_encodings=_ENCODINGS).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    limits.TEXT_BYTES.check(path.stat().st_size, path)
    if "\0" in (text := decoded(path.read_bytes())):
        raise EvofsError(
            f"{path} holds bytes that are not text. evofs reads CSV, TSV, xlsx, Parquet or ARFF."
        )
    return text


def separator_of(text: str) -> str:
    """What parts the cells of the first lines. Spaces are also in names and paths, so they come last."""
    from clevercsv import Sniffer

    lines = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None].split("\n")
    # Titles would outvote the few lines that a wide table has here.
    shortest = max(map(len, lines)) / 50
    lines = [line for line in lines if len(line.strip()) > shortest][:_SAMPLE_LINES]
    dialect = Sniffer().sniff("\n".join(lines), "\t;|,") if lines else None
    return (dialect and dialect.delimiter) or (" " if all(" " in line.strip() for line in lines) else ",")
