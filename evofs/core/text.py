"""Users' text, made safe to print."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, such as the start of an escape sequence."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
