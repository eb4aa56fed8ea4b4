import ast
import re
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

LAYERS = "cli report workflows evaluation spel baselines selection nets acoustics data core".split()  # noqa: SIM905
ON_ARRAYS_ONLY = {"selection", "spel", "nets"}
ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "evofs").rglob("*.py")
}


@cache
def imports(module):
    """The full name of all that a module imports, also inside functions and through `require`."""
    names = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        match node:
            case ast.Import():
                names |= {alias.name for alias in node.names}
            case ast.ImportFrom():
                assert not node.level, f"{module} has a relative import, which these tests would miss"
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    names.add(name if name in MODULES else node.module)
            case ast.Call(func=ast.Name(id="require"), args=[ast.Constant(value=name), _]):
                names.add(name)
    return names


def layer(module):
    return module.partition(".")[2].partition(".")[0] if module.startswith("evofs.") else None


def test_every_package_has_a_layer():
    assert set(map(layer, MODULES)) - {None, "__main__"} == set(LAYERS)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    forbidden = set(LAYERS[: LAYERS.index(package)])
    if package in ON_ARRAYS_ONLY:
        forbidden |= {"data", "acoustics"}
    members = [module for module in MODULES if layer(module) == package]
    assert not [(module, name) for module in members for name in imports(module) if layer(name) in forbidden]


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter({module: imports(module) & MODULES.keys() for module in MODULES}).prepare()


def test_the_declared_libraries_are_those_that_are_imported():
    def bare(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [project["optional-dependencies"][extra] for extra in ("audio", "deep", "cluster")]
    declared = {bare(each) for listed in (project["dependencies"], *extras) for each in listed}
    imported = {name.partition(".")[0] for module in MODULES for name in imports(module)}
    # Python 3.11 overlooks a library that is one compiled file.
    providers = {"parselmouth": ["praat-parselmouth"], **packages_distributions()}
    libraries = imported - sys.stdlib_module_names - {"evofs"}
    assert {bare(providers[name][0]) for name in libraries} == declared
