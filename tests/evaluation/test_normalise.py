import numpy as np
import pandas as pd
import pytest

from evofs import EvofsError
from evofs.evaluation.normalise import check_scalable, scale_per_group, wants_scaling


def test_equals_pandas_and_keeps_missing_values():
    frame = pd.DataFrame(np.random.default_rng(0).normal(5, 3, (30, 4)))
    frame.iloc[3, 1] = np.nan
    speakers = np.array(["04", "b", "c"] * 10)
    expected = frame.groupby(speakers).transform(lambda column: (column - column.mean()) / column.std(ddof=0))
    np.testing.assert_allclose(scale_per_group(frame, speakers), expected)


def test_constant_missing_and_infinite_columns_are_harmless():
    X = np.array([[0.1, np.nan, 1], [0.1, np.nan, np.inf], [0.1, np.nan, 3]])
    expected = [[0, np.nan, -1], [0, np.nan, np.nan], [0, np.nan, 1]]
    np.testing.assert_array_equal(scale_per_group(X, ["a"] * 3), expected)


@pytest.mark.parametrize(
    ("speakers", "cause"),
    [(None, "--group"), (["a", "a", "a", None], "--group"), (["a", "a", "a", "b"], "speaker 'b' has 1")],
)
def test_refuses_unknown_speakers_and_lone_clips(speakers, cause):
    with pytest.raises(EvofsError, match=cause):
        scale_per_group(np.ones((4, 2)), speakers)


def test_refuses_when_most_speakers_have_one_class():
    speakers = np.repeat(["a", "b", "c"], 3)
    check_scalable(list("xxyxyyxxx"), speakers)
    with pytest.raises(EvofsError, match="2 of 3 speakers have only one class"):
        check_scalable(list("xxyyyyxxx"), speakers)


def test_misspelt_setting():
    with pytest.raises(EvofsError, match="Did you mean 'speaker'"):
        wants_scaling("speakers")
