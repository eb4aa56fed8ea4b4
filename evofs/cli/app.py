"""The `evofs` program. Commands import their workflows when they run, so that help is instant."""

import sys
from typing import Annotated

import typer

from evofs.cli.common import command
from evofs.cli.compare import compare
from evofs.cli.extract import extract
from evofs.cli.predict import predict
from evofs.cli.select import select
from evofs.cli.spel import spel
from evofs.core.collector import spare_the_collector

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for each in (select, extract, compare, spel, predict):
    app.command()(command(each))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"evofs {version('evofs')}")
        raise typer.Exit


@app.callback()
def evofs(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Evolutionary feature selection and self-paced ensembles for speech, sound and wide tables."""


def main() -> None:
    spare_the_collector()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    app(prog_name="evofs")
