"""One self-contained HTML page for a result, with each figure and table also as files."""

import re
from base64 import b64encode
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evofs.core.storage import atomically
from evofs.core.text import printable
from evofs.report import drawing
from evofs.report.export import write_formats
from evofs.report.finding import finding, protocol
from evofs.report.sections import Section, sections
from evofs.report.table import Table
from evofs.report.wording import Result

_MOST_ROWS = 200
_MOST_COLUMNS = 40
_OWN_FILE = re.compile(
    "(scores|uar|accuracy|macro_f1|methods|tests|curve|features|confusion|groups|front|network|operators"
    r"|gain|steps|members|pseudo_labels|parts)\.(svg|csv|md|tex)"
)


def write_report(result: Result, folder: Path) -> Path:
    """Write `report.html`, and the figures and tables under `report/`. Return the page's path."""
    files = folder / "report"
    files.mkdir(parents=True, exist_ok=True)
    _remove_earlier_files(files)
    templates = Environment(
        loader=PackageLoader("evofs.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )
    page = templates.get_template("page.html.jinja").render(
        result=result,
        finding=finding(result),
        protocol=protocol(result),
        sections=[_written(section, result, files) for section in sections(result)],
        version=version("evofs"),
    )
    with atomically(folder / "report.html") as scratch:
        scratch.write_text(page, encoding="utf-8")
    return folder / "report.html"


def _remove_earlier_files(folder: Path) -> None:
    """An earlier run may have had figures that this one lacks. What the user put beside them stays."""
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name):
            path.unlink()


def _written(section: Section, result: Result, folder: Path) -> dict[str, Any]:
    return section._asdict() | {
        "plot": section.plot and _written_plot(section.plot, result, folder),
        "tables": [_written_table(table, folder) for table in section.tables],
        "folded": [_written_table(table, folder) for table in section.folded],
    }


def _written_plot(plot: drawing.Plot, result: Result, folder: Path) -> dict[str, Any]:
    svg, path = drawing.svg(plot, result), folder / f"{plot.__name__}.svg"
    path.write_text(svg, encoding="utf-8")
    # matplotlib gives every figure's groups the same ids, which one page must not repeat.
    inline = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    return {"svg": Markup(inline), "downloads": _downloads({"SVG": path})}


def _written_table(table: Table, folder: Path) -> dict[str, Any]:
    header, *rows = (row[:_MOST_COLUMNS] for row in table.cells()[: _MOST_ROWS + 1])
    return {
        "title": table.title,
        "caption": table.caption,
        "header": header,
        "rows": rows,
        "cut": len(table) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS,
        "downloads": _downloads(write_formats(table, folder)),
    }


def _downloads(files: dict[str, Path]) -> list[tuple[str, str, str]]:
    """Each link carries its file, so that the page still serves them when it is sent on alone."""
    return [(kind, path.name, b64encode(path.read_bytes()).decode()) for kind, path in files.items()]
