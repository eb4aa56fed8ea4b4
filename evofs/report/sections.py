"""What each command's page holds, in order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evofs.core.wording import counted
from evofs.report import drawing, network_plot, selection_plots, selection_tables, spel_plots, spel_tables
from evofs.report.finding import headline_name
from evofs.report.table import Table
from evofs.report.wording import Result, classifier_name, method_name


class Section(NamedTuple):
    """`caption` explains the plot. `folded` tables are closed until the reader opens them."""

    title: str
    caption: str = ""
    plot: drawing.Plot | None = None
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()


def sections(result: Result) -> list[Section]:
    if result["command"] == "spel":
        return list(_spel(result))
    return [*_scores(result), *_features(result), *_errors(result), *_search(result)]


def _scores(result: Result) -> Iterator[Section]:
    averaged = (
        " averaged over the classifiers that all methods share" if result["command"] == "compare" else ""
    )
    yield Section(
        "Scores",
        f"UAR{averaged}, with 95% intervals. In brackets is the mean number of features.",
        selection_plots.scores,
        [selection_tables.score_grid(result, "uar"), selection_tables.methods(result)],
        [selection_tables.score_grid(result, metric) for metric in ("accuracy", "macro_f1")]
        + [selection_tables.scores(result)],
    )
    if result["tests"]:
        yield Section("Against the best baseline", tables=[selection_tables.tests(result)])
    if any(point["method"] != "all" for point in result["curve"]["points"]):
        caption = (
            f"UAR with {classifier_name(result['curve']['classifier'])}. Bands around the evolved methods, "
            "and bars through methods of a single size, are 95% intervals."
        )
        yield Section(
            "Score against size", caption, selection_plots.curve, folded=[selection_tables.curve(result)]
        )


def _features(result: Result) -> Iterator[Section]:
    if method := selection_tables.choosing_method(result):
        table = selection_tables.chosen(result)
        caption = f"How often the folds of {method_name(method)} chose each feature."
        stability = next(row["stability"] for row in result["methods"] if row["method"] == method)
        if stability is not None:
            caption += f" Their stability is {stability:z.2f}, where 1 is full agreement and 0 is chance."
        if "selected" in result:
            caption += f" The final fit, on all rows, selected {counted(len(result['selected']), 'feature')}."
        if len(table) > selection_plots.MOST_FEATURES:
            caption += f" The first {selection_plots.MOST_FEATURES} of {len(table):,} are drawn."
        yield Section("Chosen features", caption, selection_plots.features, folded=[table])


def _errors(result: Result) -> Iterator[Section]:
    yield _confusion(result, f"Held-out predictions of {headline_name(result)}, summed over any repeats.")
    if result["per_group"]:
        caption = (
            f"Scores of {headline_name(result)} on each speaker or other group, highest first. "
            "A group's UAR covers the classes that it has."
        )
        yield Section(
            "Per speaker", caption, selection_plots.groups, folded=[selection_tables.per_group(result)]
        )


def _confusion(result: Result, source: str) -> Section:
    caption = f"{source} The darker a cell, the larger its share of the true class."
    return Section(
        "Confusion matrix", caption, drawing.confusion, folded=[selection_tables.confusion(result)]
    )


def _search(result: Result) -> Iterator[Section]:
    if not (search := result["search"]):
        return
    caption = (
        f"The networks of {method_name(search['method'])}, run on all rows, that no other beats at once on "
        "score, connections and correlation. The search's own score is not held out, so it is not shown."
    )
    yield Section("The front", caption, selection_plots.front, folded=[selection_tables.front(result)])
    caption = "Neighbouring layers are fully connected. " + (
        "A large layer is drawn with fewer neurons than it has."
        if search["network"]["layers"]
        else "This network has no hidden layer, so it is a linear model."
    )
    yield Section("The winning network", caption, network_plot.network)
    if any(search["operators"].values()):
        caption = "The search shifts its breeding towards the selection and mutation whose offspring do best."
        yield Section(
            "Operators", caption, selection_plots.operators, folded=[selection_tables.operators(result)]
        )


def _spel(result: Result) -> Iterator[Section]:
    scored = spel_tables.is_scored(result)
    if scored:
        yield Section("Scores", tables=[spel_tables.scores(result)])
    if result["steps"]:
        caption = "The test score after each step, less that of the plain ensemble."
        caption += " Step 0 is rescaling to the pool alone." if result["rescaled"] else ""
        yield Section(
            "Gain per step", caption, spel_plots.gain if scored else None, [spel_tables.steps(result)]
        )
    caption = "Test scores before and after self-pacing."
    yield Section("Members", caption, spel_plots.members if scored else None, [spel_tables.members(result)])
    if result["steps"]:
        caption = "How many pseudo-labels of each class a step trained on."
        yield Section(
            "Pseudo-labels", caption, spel_plots.pseudo_labels, folded=[spel_tables.pseudo_labels(result)]
        )
    if result["confusion"]:
        yield _confusion(result, "Test predictions after self-pacing.")
    yield Section("Data", tables=[spel_tables.parts(result)])
