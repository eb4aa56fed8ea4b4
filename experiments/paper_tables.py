"""Print Tables 2, 3 and 4 of Loseva and Sergienko (2016) as Markdown, with evofs's figures beside theirs.

    python experiments/paper_tables.py --db berlin
    python experiments/paper_tables.py --db lego --root LEGO
    python experiments/paper_tables.py manifest.csv --published rsdb

Every comparison is a run folder under --out, so the same command continues an interrupted run.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evofs.core.errors import EvofsError
from evofs.core.splits import assign_folds
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.read import read_source
from evofs.data.source import Source
from evofs.evaluation.normalise import check_scalable
from evofs.evaluation.units import independent_units
from evofs.workflows.compare import compare
from evofs.workflows.extract import load_table

CLASSIFIERS = {"lwl": "LWL", "jrip": "JRip", "knn": "k-NN", "nb": "Naive Bayes", "vfi": "VFI"}
BASELINES = {"all": "All features", "pca": "PCA", "oga": "OGA"}
EVOLVED = {"mcgp": "PS + MCGP", "mcgp-ens": "PS + MCGP_Ens"}
PRESETS = {"-paper": "paper", "": "default"}
ENSEMBLE_SIZES = (3, 5, 7)


@dataclass(frozen=True)
class Published:
    """Accuracy in per cent. `table2` gives each method's feature count, then a score for each classifier."""

    table2: dict[str, tuple[float, ...]]
    table3: tuple[float, ...]
    table4: tuple[float, ...]


PUBLISHED = {
    "berlin": Published(
        {"mcgp": (22, 22.8, 58.5, 76.9, 74.9, 54.7), "mcgp-ens": (28, 36.2, 49.9, 74.8, 70.3, 56.1)},
        (56.9, 55.1, 76.9, 74.8),
        (64.8, 65.7, 35.6),
    ),
    "lego": Published(
        {"mcgp": (18, 73.9, 70.8, 81.3, 76.6, 67.0), "mcgp-ens": (23, 72.1, 75.6, 80.5, 74.1, 68.9)},
        (70.3, 60.7, 81.3, 80.5),
        (70.9, 45.5, 28.9),
    ),
    "rsdb": Published(
        {"mcgp": (13, 91.4, 95.3, 88.6, 87.6, 65.7), "mcgp-ens": (16, 93.7, 85.7, 96.2, 92.2, 95.6)},
        (73.8, 74.4, 88.6, 96.2),
        (50.2, 64.8, 40.8),
    ),
}

Results = dict[str, dict[int, State]]
"""By protocol, then by the size of the ensemble."""


def protocols(dataset: Dataset, seed: int) -> Iterator[tuple[str, Dataset, str | None]]:
    """Yield each protocol that the data allows: its name, the data arranged for it, and its scaling."""
    rows = dataset.rows.drop(columns=["fold", "split"], errors="ignore")
    if "group" in rows:
        yield "unseen speakers", replace(dataset, rows=rows), None
    anonymous = rows.drop(columns="group", errors="ignore")
    folds = assign_folds(rows["label"], independent_units(anonymous), 10, seed).astype(str)
    yield "shuffled", replace(dataset, rows=anonymous.assign(fold=folds)), None
    try:
        check_scalable(rows["label"], rows.get("group"))
    except EvofsError as error:
        print(f"No scaled protocol. {error}", file=sys.stderr)
    else:
        yield "shuffled, scaled", replace(dataset, rows=rows.assign(fold=folds)), "speaker"


def run_all(dataset: Dataset, budget: int | None, runner: Runner, args: argparse.Namespace) -> Results:
    results: Results = {}
    evolved = [method + suffix for suffix in args.suffixes for method in EVOLVED]
    for name, arranged, normalise in protocols(dataset, args.seed):
        for size in (5,) if normalise else ENSEMBLE_SIZES:
            print(f"{name}, ensembles of {size}", file=sys.stderr)
            results.setdefault(name, {})[size] = compare(
                arranged,
                methods=[*BASELINES, *evolved] if size == 5 else evolved,
                classifiers=[*(CLASSIFIERS if size == 5 else ["knn"]), "networks"],
                max_features=budget,
                ensemble=size,
                normalise=normalise,
                repeats=args.repeats,
                seed=args.seed,
                runner=runner,
                out=args.out / f"{name.replace(',', '').replace(' ', '-')}-{size}",
                resume=True,
            )
    return results


def score(result: State, method: str, classifier: str) -> State:
    return next(row for row in result["scores"] if (row["method"], row["classifier"]) == (method, classifier))


def cell(result: State, method: str, classifier: str) -> str:
    row = score(result, method, classifier)
    return f"{100 * row['accuracy']:.1f} / {100 * row['uar']:.1f}"


def table2(results: Results, published: Published | None, suffixes: list[str]) -> Iterator[list[object]]:
    yield ["Method", "Protocol", "Preset", "Features", *CLASSIFIERS.values()]
    for method, title in EVOLVED.items():
        if published:
            yield [title, "published", "", *published.table2[method]]
        for name, by_size in results.items():
            for suffix in suffixes:
                size = f"{score(by_size[5], method + suffix, 'knn')['n_features']:.1f}"
                cells = [cell(by_size[5], method + suffix, classifier) for classifier in CLASSIFIERS]
                yield [title, name, PRESETS[suffix], size, *cells]


def table3(results: Results, published: Published | None, suffixes: list[str]) -> Iterator[list[object]]:
    yield ["Protocol", "Preset", *BASELINES.values(), *EVOLVED.values()]
    if published:
        yield ["published", "", "", *published.table3]
    for name, by_size in results.items():
        for suffix in suffixes:
            methods = [*BASELINES, *(method + suffix for method in EVOLVED)]
            yield [name, PRESETS[suffix], *(cell(by_size[5], method, "knn") for method in methods)]


def table4(results: Results, published: Published | None, suffixes: list[str]) -> Iterator[list[object]]:
    yield ["Protocol", "Preset", "Classifier", *(f"{size} networks" for size in ENSEMBLE_SIZES)]
    if published:
        yield ["published", "", "k-NN", *published.table4]
    for name, by_size in results.items():
        for suffix in suffixes if len(by_size) > 1 else []:
            for classifier, title in {"knn": "k-NN", "networks": "the ensemble"}.items():
                cells = [cell(result, "mcgp-ens" + suffix, classifier) for result in by_size.values()]
                yield [name, PRESETS[suffix], title, *cells]


def tests(results: Results, suffixes: list[str]) -> Iterator[list[object]]:
    yield ["Protocol", "Preset", "Best baseline", "Lead of PS + MCGP", "95% interval", "Adjusted p"]
    for name, by_size in results.items():
        by_method = {test["method"]: test for test in by_size[5]["tests"] if test["classifier"] == "knn"}
        for suffix in suffixes:
            test = by_method["mcgp" + suffix]
            lead, low, high = (f"{100 * each:+.1f}" for each in (test["difference"], *test["interval"]))
            figures = [lead, f"{low} to {high}", f"{test['p_adjusted']:.3f}"]
            yield [name, PRESETS[suffix], BASELINES[test["baseline"]], *figures]


def print_table(title: str, rows: Iterable[list[object]]) -> None:
    header, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    print(f"### {title}\n", header, "|---" * (header.count("|") - 1) + "|", *body, "", sep="\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", nargs="?", help="a manifest, a folder of audio or a table")
    for option in ("db", "root", "label", "group"):
        parser.add_argument(f"--{option}", help="as for evofs compare")
    parser.add_argument("--features", help="for audio; default praat45")
    parser.add_argument("--published", choices=PUBLISHED, help="whose figures to show; default --db")
    parser.add_argument("--max-features", type=int, help="default: the count published for PS + MCGP")
    parser.add_argument("--preset", choices=PRESETS.values(), help="run only this one")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/paper-tables"))
    args = parser.parse_args()
    args.suffixes = [suffix for suffix, preset in PRESETS.items() if args.preset in (None, preset)]
    return args


def main() -> None:
    args = parse_arguments()
    runner, source = Runner(args.jobs), Source(args.path, args.db, args.root, args.label, args.group)
    published = PUBLISHED.get(args.published or args.db)
    budget = args.max_features or (int(published.table2["mcgp"][0]) if published else None)
    # Berlin's Praat features are its default, and need no audio.
    is_audio = args.db != "berlin" and read_source(source).features is None
    dataset, _ = load_table(source, args.features or ("praat45" if is_audio else None), runner)
    results = run_all(dataset, budget, runner, args)
    print_table(
        "Table 2: each classifier on the selected features", table2(results, published, args.suffixes)
    )
    print_table("Table 3: k-NN after each method", table3(results, published, args.suffixes))
    print_table("Table 4: the size of the ensemble", table4(results, published, args.suffixes))
    print_table("Is the lead real? UAR under k-NN", tests(results, args.suffixes))


if __name__ == "__main__":
    try:
        main()
    except EvofsError as error:
        sys.exit(str(error))
