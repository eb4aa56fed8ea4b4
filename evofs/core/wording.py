"""Counts and lists, as messages and notes give them."""

from collections.abc import Iterable


def amount(number: float) -> str:
    """A count, or a mean of counts."""
    return f"{number:,.1f}".removesuffix(".0")


def counted(number: float, noun: str, plural: str | None = None) -> str:
    shown = amount(number)
    return f"{shown} {noun if shown == '1' else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 5) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
