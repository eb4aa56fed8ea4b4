"""Time each command and each public estimator beside the obvious alternative, and print the tables.

    python experiments/time_everything.py
    python experiments/time_everything.py "read *" "*whisper*" --again

Inputs are generated. They and the finished rows are kept under --out, so the same command continues.
A command that fails, as when its encoder cannot be fetched, is named and left out.
Run it on an idle machine, or add --cpu.
"""

import argparse
import os
import sys
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

from timed import commands, estimators, features, reading, results
from timed.clock import Row, Section, measure

from evofs.core.storage import State, read_json, write_json

SECTIONS = [commands.SECTION, features.SECTION, reading.SECTION, *estimators.SECTIONS, results.SECTION]
RESULTS = Path("times.json")


def time_row(row: Row) -> State:
    pairs = {size: row.prepare(size == "large") for size in row.sizes}
    return {size: [work and measure(work) for work in pair] for size, pair in pairs.items()}


def cell(timing: State | None, clock: str) -> str:
    if not timing:
        return ""
    seconds = timing[clock]
    return f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.1f}" if seconds >= 1 else f"{seconds:.2g}"


def line(row: Row, times: State, clock: str) -> str:
    cells = [cell(each, clock) for size in ("small", "large") for each in times.get(size, [None, None])]
    return f"| {' | '.join([row.name, *cells, row.beside])} |"


def table(section: Section, times: State, clock: str) -> str:
    head = "| | Small | beside it | Large | beside it | The alternative |\n|---|---:|---:|---:|---:|---|"
    lines = [line(row, times[row.name], clock) for row in section.rows if row.name in times]
    return "\n".join([f"### {section.title}\n", f"{section.sizes}\n", head, *lines, ""]) if lines else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=["*"], help="globs of the rows to run")
    parser.add_argument("--again", action="store_true", help="time finished rows again")
    parser.add_argument("--cpu", action="store_true", help="print CPU seconds, summed over all processes")
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    args = parser.parse_args()
    rows = [row for each in SECTIONS for row in each.rows if any(fnmatchcase(row.name, g) for g in args.rows)]
    if not rows:
        parser.error(f"choose among: {'; '.join(row.name for each in SECTIONS for row in each.rows)}")
    args.out.mkdir(parents=True, exist_ok=True)
    os.chdir(args.out)
    warnings.simplefilter("ignore")
    times, clock = read_json(RESULTS) if RESULTS.exists() else {}, "cpu" if args.cpu else "wall"
    if due := [row for row in rows if args.again or row.name not in times]:
        estimators.compile_kernels()
    failed = False
    for row in due:
        try:
            times[row.name] = time_row(row)
        except ChildProcessError as error:
            print(f"{row.name} is left out: {error}", file=sys.stderr)
            failed = True
            continue
        write_json(RESULTS, times)
        print(line(row, times[row.name], clock), file=sys.stderr)
    print(*filter(None, (table(section, times, clock) for section in SECTIONS)), sep="\n", end="")
    sys.exit(failed)


if __name__ == "__main__":
    main()
