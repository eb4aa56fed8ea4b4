"""What every command does around its workflow: gather options, show progress, print, and fail politely."""

import inspect
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console

from evofs.cli.console import say, showing_progress
from evofs.cli.folders import run_folder
from evofs.cli.options import Folder, Running, source_options
from evofs.core.errors import EvofsError
from evofs.data.source import Source

if TYPE_CHECKING:
    from evofs.core.tasks import Runner

Result = dict[str, Any]
_GROUPS: dict[type, Callable[..., Any]] = {Source: source_options, Running: Running, Folder: Folder}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Stand each parameter of type Source, Running or Folder for the options that make one."""
    own = inspect.signature(function).parameters
    makers = {name: make for name in own for kind, make in _GROUPS.items() if own[name].annotation is kind}
    spread = {name: inspect.signature(make).parameters for name, make in makers.items()}

    @wraps(function)
    def run(**given: Any) -> None:
        with _failing_politely():
            for name, make in makers.items():
                given[name] = make(**{option: given.pop(option) for option in spread[name]})
            function(**given)

    offered = [each for name in own for each in spread.get(name, {name: own[name]}).values()]
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in offered])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in offered}
    return run


@contextmanager
def working(running: Running) -> Iterator["Runner"]:
    from joblib import cpu_count

    from evofs.core.tasks import Runner

    # It would follow evofs's one message on a lost cluster with tracebacks of its own.
    logging.getLogger("distributed.client").disabled = True
    with showing_progress() as progress:
        yield Runner(running.jobs or cpu_count(), running.scheduler, progress=progress)


def run_job(
    workflow: Callable[..., Result], source: Source, running: Running, folder: Folder, **own: Any
) -> None:
    """Call a workflow that fills a run folder, then write its report and print its result."""
    with run_folder(workflow.__name__, folder) as out, working(running) as runner:
        where = {"out": out, "resume": folder.resume, "overwrite": folder.overwrite}
        result = workflow(source, seed=running.seed, runner=runner, **where, **own)

    from evofs.report.page import write_report
    from evofs.report.terminal import show

    # First, since a reader such as `head` may end the program while it prints.
    page = write_report(result, out)
    if running.json:
        print_json(result)
    else:
        show(result, Console())
    say(f"The run is in {out}, and its report is {page}.")
    if "selected" in result:
        say(f"The chosen columns are in {out / 'selected.csv'}.")


def conclude(result: Result, running: Running, summary: str) -> None:
    """Print the result of a command that writes one table."""
    if running.json:
        print_json(result)
        return
    for clip in result["skipped"]:
        say(f"Skipped {clip['file']}: {clip['reason']}")
    for note in result["notes"]:
        say(note)
    say(summary)


def print_json(result: Result) -> None:
    from evofs.core.storage import plain

    print(json.dumps(plain(result), indent=1))


@contextmanager
def _failing_politely() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # typer ends quietly when its reader, such as `head`, has gone
    except (EvofsError, OSError) as error:
        say(f"Error: {error}")
        raise typer.Exit(2) from error
    except KeyboardInterrupt as error:
        say("Interrupted.")
        raise typer.Exit(130) from error
