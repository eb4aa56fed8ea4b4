"""Users' text, made safe to show."""

import re

# What would steer a terminal, reorder the text around it, or make an SVG or UTF-8 file invalid.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text on one line, with its control characters spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
