import numpy as np
import pandas as pd

from evofs.workflows.predictions import prediction_table


def test_a_threshold_names_every_class_that_reaches_it():
    rows, shares = pd.DataFrame({"file": list("abc")}), np.array([[0.9, 1.0], [0.5, 0.1], [0.1, 0.2]])
    assert list(prediction_table(rows, ["frog", "owl"], shares)["prediction"]) == ["owl", "frog", "owl"]
    assert list(prediction_table(rows, ["frog", "owl"], shares, 0.5)["prediction"]) == [
        "frog; owl",
        "frog",
        "",
    ]
