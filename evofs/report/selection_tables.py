"""The tables of a select or compare result."""

from evofs.core.wording import amount
from evofs.report.finding import headline_name
from evofs.report.table import Column, Table, column, score_columns, tick
from evofs.report.wording import (
    METRICS,
    Result,
    classifier_name,
    method_name,
    p_value,
    percent,
    signed,
    signed_interval,
)

_VERDICTS = {"better": "better", "worse": "worse", "unclear": "not significant"}


def scores(result: Result) -> Table:
    rows = result["scores"]
    columns = [
        column("Method", rows, "method", method_name),
        column("Classifier", rows, "classifier", classifier_name),
        column("Features", rows, "n_features", amount),
        *(each for metric in ("uar", "accuracy", "macro_f1") for each in score_columns(rows, metric)),
    ]
    return Table("scores", "Held-out scores", "In percent, with 95% intervals.", columns)


def score_grid(result: Result, metric: str) -> Table:
    """Methods down and classifiers across, as in the MCGP paper."""
    cells = {(row["method"], row["classifier"]): row[metric] for row in result["scores"]}
    names = [row["method"] for row in result["methods"]]
    columns = [
        Column(classifier_name(classifier), [cells.get((name, classifier)) for name in names], percent, True)
        for classifier in dict.fromkeys(row["classifier"] for row in result["scores"])
    ]
    title = f"{METRICS[metric]} by classifier"
    caption = "Held out, in percent. The best of each column is in bold."
    return Table(metric, title, caption, [Column("Method", names, method_name), *columns])


def methods(result: Result) -> Table:
    rows = result["methods"]
    columns = [
        column("Method", rows, "method", method_name),
        column("Features", rows, "n_features", amount),
        *score_columns(rows, "uar"),
        column("Stability", rows, "stability", "{:z.2f}".format),
        column("Candidates", rows, "evaluations", "{:,.0f}".format),
        column("Seconds", rows, "seconds", lambda seconds: "< 0.01" if seconds < 0.01 else f"{seconds:.2f}"),
    ]
    caption = (
        "UAR is in percent, averaged over the classifiers that all methods share. Stability is 1 when every "
        "fold picks the same features and 0 at chance. The other figures are means for one fold."
    )
    return Table("methods", "Methods", caption, columns)


def tests(result: Result) -> Table:
    rows = result["tests"]
    columns = [
        column("Method", rows, "method", method_name),
        column("Classifier", rows, "classifier", classifier_name),
        Column("Best baseline", [_baseline(row) for row in rows]),
        column("Difference", rows, "difference", signed),
        column("Interval", rows, "interval", signed_interval),
        column("Adjusted p", rows, "p_adjusted", p_value),
        column("Verdict", rows, "verdict", _VERDICTS.__getitem__),
    ]
    caption = (
        "Differences are in points of UAR; positive favours the evolved method. "
        "Each p is adjusted for the number of tests by Holm's method; the intervals are not."
    )
    return Table("tests", "Paired tests", caption, columns, [column("p", rows, "p")])


def _baseline(test: Result) -> str:
    same = test["baseline_classifier"] == test["classifier"]
    judge = "" if same else f" with {classifier_name(test['baseline_classifier'])}"
    return method_name(test["baseline"]) + judge


def curve(result: Result) -> Table:
    points = result["curve"]["points"]
    columns = [
        column("Method", points, "method", method_name),
        column("Features", points, "n_features", amount),
        *score_columns(points, "uar"),
    ]
    caption = f"Held out, in percent, with {classifier_name(result['curve']['classifier'])}."
    return Table("curve", "UAR by number of features", caption, columns)


def choosing_method(result: Result) -> str | None:
    """The method whose features are shown: the headline's, or else the first that keeps columns."""
    headline = result["headline"]["method"]
    return headline if headline in result["chosen"] else next(iter(result["chosen"]), None)


def ranked_features(result: Result) -> list[Result]:
    """The final selection first, where there is one, then whatever else the folds chose."""
    selected = set(result.get("selected", ()))
    rows = [
        row | {"selected": row["feature"] in selected} for row in result["chosen"][choosing_method(result)]
    ]
    return sorted(rows, key=lambda row: not row["selected"])


def chosen(result: Result) -> Table:
    rows = ranked_features(result)
    columns = [column("Feature", rows, "feature")]
    if "selected" in result:
        columns.append(column("Selected", rows, "selected", tick))
    for method in sorted(result["chosen"], key=lambda method: method != choosing_method(result)):
        shares = {row["feature"]: row["share"] for row in result["chosen"][method]}
        values = [shares.get(row["feature"], 0.0) for row in rows]
        columns.append(Column(method_name(method), values, "{:.0%}".format))
    return Table(
        "features", "Chosen features", "The share of the folds in which each method chose it.", columns
    )


def front(result: Result) -> Table:
    rows = sorted(result["search"]["front"], key=lambda row: (row["n_features"], row["connections"]))
    columns = [
        column("Features", rows, "n_features", amount),
        column("Hidden layers", rows, "hidden", lambda hidden: hidden or "none"),
        column("Connections", rows, "connections", amount),
        column("Correlation", rows, "correlation", "{:.2f}".format),
        column("Chosen", rows, "chosen", tick),
    ]
    caption = (
        "From the search on all rows. One network is chosen for MCGP; the ensemble joins several. "
        "Correlation is the largest between two inputs."
    )
    return Table(
        "front",
        "The front",
        caption,
        columns,
        [Column("Inputs", ["; ".join(row["features"]) for row in rows])],
    )


def per_group(result: Result) -> Table:
    rows = result["per_group"]
    columns = [
        column("Group", rows, "group"),
        column("Rows", rows, "rows", amount),
        column("UAR", rows, "uar", percent),
        column("Accuracy", rows, "accuracy", percent),
    ]
    return Table("groups", "Scores per group", f"Held out, in percent, for {headline_name(result)}.", columns)


def operators(result: Result) -> Table:
    chances = result["search"]["operators"]
    columns = [Column(name, values, "{:.2f}".format) for name, values in chances.items()]
    generations = Column("Generation", range(len(columns[0].values)))
    caption = "The probability of each pairing of selection and mutation."
    return Table("operators", "Operator probabilities", caption, [generations, *columns])


def confusion(result: Result) -> Table:
    counts = zip(*result["confusion"], strict=True)
    columns = [Column(name, values, amount) for name, values in zip(result["classes"], counts, strict=True)]
    caption = "Counts of held-out predictions. Each column is a predicted class."
    return Table(
        "confusion", "Confusion matrix", caption, [Column("True class", result["classes"]), *columns]
    )
