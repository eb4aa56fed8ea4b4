"""The sentences that open a report: what was found, then how it was measured."""

from collections import Counter
from typing import NamedTuple

from evofs.core.wording import counted
from evofs.report.wording import (
    METRICS,
    Result,
    classifier_name,
    interval,
    method_name,
    p_value,
    percent,
    sentence,
    signed,
    signed_interval,
)


class Finding(NamedTuple):
    verdict: str  # better, worse, unclear, or none where nothing was tested
    claim: str
    evidence: str


def finding(result: Result) -> Finding:
    return _spel_finding(result) if result["command"] == "spel" else _selection_finding(result)


def protocol(result: Result) -> str:
    classes = counted(len(result["classes"]), "class", "classes")
    if result["command"] == "spel":
        return f"{sentence(result['protocol'])} {classes}; {result['preset']} preset; seed {result['seed']}."
    design = result["design"]
    rows = counted(result["rows"], "row") + (
        f" in {counted(design['groups'], 'group')}" if design["groups"] else ""
    )
    return (
        f"{sentence(result['protocol'])} {rows}, {counted(result['features'], 'feature')}, {classes}; "
        f"{design['preset']} preset; seed {design['seed']}. Every method is fitted inside each fold. "
        f"Intervals are at 95%, by bootstrap over {design['resampled']}."
    )


def headline_name(result: Result) -> str:
    return _pairing(result["headline"])


def spel_metric(result: Result) -> str:
    return "wlrap" if result["task"] == "detection" else "uar"


def _pairing(row: Result) -> str:
    return f"{method_name(row['method'])} ({classifier_name(row['classifier'])})"


def _score(result: Result, method: str, classifier: str) -> Result:
    if classifier == "mean":
        return next(row for row in result["methods"] if row["method"] == method)
    return next(row for row in result["scores"] if (row["method"], row["classifier"]) == (method, classifier))


def _main_test(result: Result) -> Result | None:
    """The test that speaks for the run. Its choice never depends on how the tests came out."""
    headline = result["headline"]
    judge = "mean" if result["command"] == "compare" else headline["classifier"]
    return min(
        result["tests"],
        key=lambda test: (test["method"] != headline["method"], test["classifier"] != judge),
        default=None,
    )


def _selection_finding(result: Result) -> Finding:
    test = _main_test(result)
    if test is None:
        return _untested_finding(result)
    ours = _score(result, test["method"], test["classifier"])
    theirs = _score(result, test["baseline"], test["baseline_classifier"])
    evidence = [
        _comparison(test, ours, theirs),
        f"The difference is {signed(test['difference'])} points (interval "
        f"{signed_interval(test['interval'])}; adjusted {_p(test['p_adjusted'])}).",
        _chance(result, ours),
        _tally(result["tests"]),
    ]
    return Finding(test["verdict"], _claim(test), " ".join(filter(None, evidence)))


def _claim(test: Result) -> str:
    ours, theirs = method_name(test["method"]), f"the best baseline, {method_name(test['baseline'])}"
    points = percent(abs(test["difference"]))
    if test["verdict"] != "unclear":
        outcome = "beats" if test["verdict"] == "better" else "loses to"
        return f"{ours} {outcome} {theirs}, by {points} points of UAR, and the difference is significant."
    if points == "0.0":
        return f"{ours} scores the same UAR as {theirs}: there is no significant difference."
    side = "above" if test["difference"] > 0 else "below"
    return f"{ours} scores {points} points of UAR {side} {theirs}; the difference is not significant."


def _comparison(test: Result, ours: Result, theirs: Result) -> str:
    def reached(row: Result) -> str:
        judge = f", {classifier_name(row['classifier'])}" if "classifier" in row else ""
        return f"{percent(row['uar'])}% ({counted(row['n_features'], 'feature')}{judge})"

    averaged = ", averaged over the classifiers," if test["classifier"] == "mean" else ""
    return f"Held-out UAR{averaged} is {reached(ours)} against {reached(theirs)}."


def _chance(result: Result, score: Result) -> str:
    chance = result["design"]["chance"]
    if score["uar_interval"][0] <= chance:
        return f"The score is not clearly above guessing, which gives {percent(chance)}%."
    return f"Guessing gives {percent(chance)}%."


def _tally(tests: list[Result]) -> str:
    verdicts = Counter(test["verdict"] for test in tests)
    if len(tests) == 1:
        return ""
    return (
        f"Of {len(tests)} paired tests in all, the evolved methods win {verdicts['better']}, "
        f"lose {verdicts['worse']} and show no significant difference in {verdicts['unclear']}."
    )


def _untested_finding(result: Result) -> Finding:
    best = max(result["scores"], key=lambda row: row["uar"])
    evidence = (
        f"Its interval is {interval(best['uar_interval'])}. {_chance(result, best)} "
        "No difference was tested: that takes both an evolved method and a baseline."
    )
    return Finding(
        "none", f"The highest held-out UAR is {percent(best['uar'])}%, for {_pairing(best)}.", evidence
    )


def _p(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def _spel_finding(result: Result) -> Finding:
    metric = spel_metric(result)
    before, after = ((result[stage] or {}).get(metric) for stage in ("before", "after"))
    if before is None or after is None:
        claim = "There are no labelled test clips, so the effect of self-pacing was not measured."
        return Finding("none", claim, _kept(result))
    change = "raised" if after > before else "lowered"
    claim = f"{change} test {METRICS[metric]} from {percent(before)}% to {percent(after)}%"
    if percent(before) == percent(after):
        claim = f"left test {METRICS[metric]} at {percent(after)}%"
    verdict, significance = _significance(result["mcnemar"], after - before)
    evidence = [_mcnemar(result), _kept(result), _rescaling(result)]
    return Finding(verdict, f"{_cause(result)} {claim}; {significance}.", " ".join(filter(None, evidence)))


def _cause(result: Result) -> str:
    """Self-pacing gets no credit for what rescaling did."""
    if not result["rescaled"]:
        return "Self-pacing"
    return "Rescaling and self-pacing" if result["kept_step"] else "Rescaling to the pool"


def _significance(test: Result | None, gain: float) -> tuple[str, str]:
    if test is None:
        return "none", "the difference was not tested"
    if not test["significant"]:
        return "unclear", "the difference is not significant"
    # McNemar's test counts clips, so with uneven classes it can point against the score.
    improved = test["fixed"] > test["broken"]
    verdict = "better" if improved else "worse"
    if improved == (gain > 0):
        return verdict, f"the {'gain' if improved else 'loss'} is significant"
    return "unclear", f"however, significantly {'more' if improved else 'fewer'} clips are right"


def _mcnemar(result: Result) -> str:
    if (test := result["mcnemar"]) is None:
        return ""
    right = (
        " A clip is right when all its classes rank above the others."
        if result["task"] == "detection"
        else ""
    )
    return (
        f"{counted(test['fixed'], 'test clip')} turned right and {test['broken']:,} turned wrong "
        f"(McNemar's exact test, {_p(test['p'])}, against a level of 0.01).{right}"
    )


def _kept(result: Result) -> str:
    if not result["kept_step"]:
        return "No step of pseudo-labelling was kept."
    return f"The final ensemble is that of step {result['kept_step']} of {len(result['steps'])}."


def _rescaling(result: Result) -> str:
    if not (result["rescaled"] and result["kept_step"]):
        return ""
    rescaled = percent(result["rescaled"][spel_metric(result)])
    return f"Rescaling to the pool, before any pseudo-label, gives {rescaled}%."
