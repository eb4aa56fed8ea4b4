import pytest

from evofs.report.finding import finding, protocol


@pytest.mark.parametrize("command", ["select", "compare"])
@pytest.mark.parametrize(
    ("difference", "verdict", "words"),
    [
        (0.05, "better", "beats the best baseline, all features, by 5.0 points"),
        (-0.05, "worse", "loses to the best baseline, all features, by 5.0 points"),
        (
            0.02,
            "unclear",
            "2.0 points of UAR above the best baseline, all features; the difference is not sig",
        ),
        (
            -0.02,
            "unclear",
            "2.0 points of UAR below the best baseline, all features; the difference is not sig",
        ),
        (0.0, "unclear", "no significant difference"),
    ],
)
def test_the_claim_follows_the_test(selection, command, difference, verdict, words):
    found = finding(selection(command, difference=difference, verdict=verdict))
    assert found.verdict == verdict
    assert words in found.claim


@pytest.mark.parametrize(("command", "judge"), [("select", "networks"), ("compare", "mean")])
def test_wins_elsewhere_do_not_hide_the_main_loss(selection, command, judge):
    result = selection(command)
    (main,) = (
        test for test in result["tests"] if (test["method"], test["classifier"]) == ("mcgp-ens", judge)
    )
    main.update(verdict="worse", difference=-0.03)
    assert "loses" in finding(result).claim
    assert "win 7, lose 1" in finding(result).evidence


def test_a_score_at_chance_is_called_so(selection):
    result = selection()
    assert "not clearly above guessing" not in finding(result).evidence
    result["design"]["chance"] = 0.62
    assert "not clearly above guessing" in finding(result).evidence


def test_without_a_test_nothing_is_said_to_win(selection):
    found = finding(selection("compare") | {"tests": []})
    assert found.verdict == "none"
    assert "65.0%" in found.claim
    assert "No difference was tested" in found.evidence


@pytest.mark.parametrize(
    ("gain", "verdict", "words"),
    [
        (0.06, "better", "raised test UAR from 50.0% to 56.0%; the gain is significant"),
        (-0.06, "worse", "lowered test UAR from 50.0% to 44.0%; the loss is significant"),
        (0.01, "unclear", "the difference is not significant"),
        (None, "none", "not measured"),
    ],
)
def test_the_spel_claim_follows_mcnemar(spel, gain, verdict, words):
    found = finding(spel(gain=gain))
    assert found.verdict == verdict
    assert words in found.claim


def test_a_gain_in_uar_is_not_significant_because_clips_turned_wrong(spel):
    result = spel()
    result["mcnemar"].update(fixed=5, broken=60)
    assert "significantly fewer clips are right" in finding(result).claim


def test_self_pacing_gets_no_credit_for_rescaling(spel):
    assert finding(spel() | {"kept_step": 0}).claim.startswith("Rescaling to the pool raised")
    assert finding(spel() | {"rescaled": None}).claim.startswith("Self-pacing raised")


def test_the_protocol_is_named(selection, spel):
    assert "Leave one speaker out. 535 rows in 4 groups" in protocol(selection())
    assert "split four ways by speaker. 3 classes" in protocol(spel())
