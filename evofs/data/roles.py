"""Which columns say what a row is, as opposed to measuring it."""

import re
from collections.abc import Sequence
from functools import cache

from evofs.core.errors import EvofsError, unknown
from evofs.data.source import Source

PEOPLE = ("speaker", "spk", "spkr", "talker", "subject", "actor", "participant", "patient")
_PERSON_ENDINGS = ("", "id", "name", "code", "no", "nr", "num", "number")
# In order of preference, as `plain` spells them.
USUAL_NAMES = {
    "file": (
        *("file", "filename", "filepath", "path", "audio", "audiofile", "audiopath"),
        *("wav", "wavfile", "fname"),
    ),
    "start": ("start", "starttime", "starts", "starttimes", "begin", "begintime", "onset", "tmin"),
    "end": ("end", "endtime", "ends", "endtimes", "stop", "offset", "tmax"),
    "label": ("label", "labels", "class", "classlabel", "emotion", "target", "category", "species"),
    "group": ("group", "groupid", *(person + ending for person in PEOPLE for ending in _PERSON_ENDINGS)),
    "fold": ("fold", "foldid", "kfold"),
    "split": ("split", "partition"),
    "id": ("id", "name", "sampleid", "clipid", "utteranceid", "uttid", "instancename"),
}
_BOOKKEEPING = {"index", "frameindex", "frametime", "digest", "indexlevel0", "date", "datetime", "timestamp"}
_NEVER_FEATURES = _BOOKKEEPING.union(
    *(USUAL_NAMES[role] for role in USUAL_NAMES if role not in ("start", "end"))
)


@cache
def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@cache
def is_bookkeeping(name: str) -> bool:
    """Whether a column's name shows that it is not a feature."""
    named_as_id = re.search(r"(?i:[ _.-]id)$|[a-z]I[Dd]$|^Unnamed: \d+(\.\d+)?$", name)
    # A repeated name was given a number.
    return bool(named_as_id) or plain(re.sub(r"\.\d+$", "", name)) in _NEVER_FEATURES


def may_have_role(name: str, source: Source) -> bool:
    given = [plain(each) for each in (source.label, source.group) if each]
    return is_bookkeeping(name) or plain(name) in (*given, *USUAL_NAMES["start"], *USUAL_NAMES["end"])


def column_named(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if plain(name) and plain(column) == plain(name)), None)


def find_roles(columns: Sequence[str], source: Source) -> dict[str, str]:
    """Map each role to its column. A role that the user gave a name is never filled by another column."""
    given = {role: name for role, name in (("label", source.label), ("group", source.group)) if name}
    roles = {role: column for role, name in given.items() if (column := column_named(name, columns))}
    if len(set(roles.values())) < len(roles):
        raise EvofsError(f"The column {roles['label']!r} cannot be both the label and the group.")
    taken = {*roles.values(), *(column_named(name, columns) for name in source.ignore)}
    free = {plain(column): column for column in reversed(columns) if column not in taken}
    for role, names in USUAL_NAMES.items():
        if role not in given and (name := next((name for name in names if name in free), None)):
            roles[role] = free[name]
    return _with_segments(roles, free)


def _with_segments(roles: dict[str, str], free: dict[str, str]) -> dict[str, str]:
    """Times belong to a recording. An offset ends a segment that has an onset, and otherwise starts one."""
    if "file" not in roles and roles.keys() >= {"id", "start", "end"}:
        roles["file"] = roles.pop("id")
    if "file" not in roles:
        return {role: column for role, column in roles.items() if role not in ("start", "end")}
    if "start" not in roles and plain(roles.get("end", "")) == "offset":
        roles["start"] = roles.pop("end")
    if "start" in roles and "end" not in roles and "duration" in free:
        roles["duration"] = free["duration"]
    return roles


def refuse_column_names(source: Source) -> None:
    """Where there are no columns, --label and --group may only say what holds anyway."""
    for role in () if source.labels or source.pattern else ("label", "group"):
        if (name := getattr(source, role)) and plain(name) not in USUAL_NAMES[role]:
            raise EvofsError(f"{source} has no column {name!r}. Give the {role} with --labels or --pattern.")


def ignored_columns(columns: Sequence[str], source: Source) -> list[str]:
    found = {name: column_named(name, columns) for name in source.ignore}
    if absent := [name for name, column in found.items() if column is None]:
        raise unknown("column", absent[0], columns)
    return [column for column in found.values() if column]
