import ast
from pathlib import Path

import pytest

import evofs

LAYERS = "cli report workflows evaluation spel baselines selection nets acoustics data core".split()  # noqa: SIM905
ON_ARRAYS_ONLY = {"selection", "spel", "nets"}
ROOT = Path(evofs.__file__).parent


def imported_packages(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
                yield from (parts[1] for parts in names if parts[0] == "evofs" and len(parts) > 1)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"features"} == set(LAYERS)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    forbidden = set(LAYERS[: LAYERS.index(package)])
    if package in ON_ARRAYS_ONLY:
        forbidden |= {"data", "acoustics"}
    assert not forbidden.intersection(imported_packages(package))
