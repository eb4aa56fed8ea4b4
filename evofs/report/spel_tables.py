"""The tables of a spel result."""

from evofs.core.wording import amount
from evofs.report.finding import spel_metric
from evofs.report.table import Column, Table, column, score_columns, tick
from evofs.report.wording import METRICS, Result, percent, signed


def is_scored(result: Result) -> bool:
    return (result["before"] or {}).get(spel_metric(result)) is not None


def parts(result: Result) -> Table:
    rows = result["parts"].values()
    columns = [
        Column("Part", list(result["parts"])),
        column("Rows", rows, "rows", amount),
        column("Groups", rows, "groups", amount),
    ]
    return Table("parts", "Parts of the data", "The pool is used without labels.", columns)


def scores(result: Result) -> Table:
    stages = {"plain ensemble": "before", "rescaled to the pool": "rescaled", "self-paced": "after"}
    rows = {name: result[key] for name, key in stages.items() if result[key]}
    metrics = ["wlrap"] if result["task"] == "detection" else ["uar", "accuracy"]
    columns = [each for metric in metrics for each in score_columns(list(rows.values()), metric)]
    caption = "In percent, with 95% intervals." + _published(result["published"])
    return Table("scores", "Test scores", caption, [Column("Stage", list(rows)), *columns])


def _published(paper: Result | None) -> str:
    if not paper:
        return ""
    return (
        f" The SPEL paper, with its own members and split, reports {METRICS[paper['metric']]} "
        f"{percent(paper['before'])} before and {percent(paper['after'])} after."
    )


def gains(result: Result) -> list[float | None]:
    """Each step's test score less the plain ensemble's."""
    metric = spel_metric(result)
    return [_gain(result["before"], step["score"], metric) for step in result["steps"]]


def _gain(before: Result | None, after: Result | None, metric: str) -> float | None:
    start, end = (before or {}).get(metric), (after or {}).get(metric)
    return None if start is None or end is None else end - start


def steps(result: Result) -> Table:
    rows, metric = result["steps"], spel_metric(result)
    columns = [
        column("Step", rows, "step"),
        Column("Pseudo-labels", [sum(row["pseudo_labels"].values()) for row in rows], amount),
        column("Validation", rows, "validation", percent),
        column(f"Test {METRICS[metric]}", [row["score"] for row in rows], metric, percent),
        Column("Gain", gains(result), signed),
        Column("Kept", [row["step"] == result["kept_step"] for row in rows], tick),
        Column("Undone", [row["undone"] or None for row in rows]),
    ]
    caption = "Scores are in percent; the gain is over the plain ensemble. Test scores choose nothing."
    return Table("steps", "Steps", caption, _filled(columns))


def members(result: Result) -> Table:
    rows, metric = result["members"], spel_metric(result)
    columns = [
        column("Member", rows, "name"),
        column("Weight", rows, "weight", "{:.2f}".format),
        column("Before", [row["before"] for row in rows], metric, percent),
        column("After", [row["after"] for row in rows], metric, percent),
        Column("Gain", [_gain(row["before"], row["after"], metric) for row in rows], signed),
    ]
    caption = f"Each member's own test {METRICS[metric]}, in percent." if is_scored(result) else ""
    return Table("members", "Members", caption, _filled(columns))


def _filled(columns: list[Column]) -> list[Column]:
    return columns[:1] + [each for each in columns[1:] if any(value is not None for value in each.values)]


def pseudo_label_counts(result: Result) -> list[list[int]]:
    """By step, then by class."""
    return [[step["pseudo_labels"].get(name, 0) for name in result["classes"]] for step in result["steps"]]


def pseudo_labels(result: Result) -> Table:
    counts = zip(result["steps"], pseudo_label_counts(result), strict=True)
    columns = [Column(f"Step {step['step']}", values, amount) for step, values in counts]
    caption = "Each step chooses its pseudo-labels afresh."
    return Table("pseudo_labels", "Pseudo-labels", caption, [Column("Class", result["classes"]), *columns])
