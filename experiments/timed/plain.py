"""What one would write without evofs. As a script, it runs the function that its arguments name.

Each function imports only what it needs, since start-up is part of its time.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUDGET = 20
# An encoder's clips cost about the same, so a few give the time of all.
ENCODED_CLIPS = 4


def rfe(budget: int) -> Any:
    from sklearn.feature_selection import RFE
    from sklearn.linear_model import LogisticRegression

    return RFE(LogisticRegression(C=0.3, max_iter=200), n_features_to_select=budget, step=0.03)


def selecting(classifier: Any = None) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), rfe(BUDGET), classifier or LogisticRegression())


def self_training() -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.semi_supervised import SelfTrainingClassifier

    return make_pipeline(StandardScaler(), SelfTrainingClassifier(LogisticRegression()))


def measurer(kind: str, name: str) -> Callable[[Any], Any]:
    """From a file to its features."""
    if kind == "opensmile":
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet[name], "func")
        return lambda file: smile.process_file(str(file)).to_numpy()[0]
    if kind == "praat":
        import parselmouth

        from evofs.acoustics.praat import Praat

        praat = Praat(16000, 75, 600, 5500)
        return lambda file: praat(parselmouth.Sound(str(file)).values[0])
    return _encoder(name)


def _encoder(name: str) -> Callable[[Any], Any]:
    import soundfile
    import torch
    from transformers import AutoFeatureExtractor, AutoModel

    prepare, model = (
        each.from_pretrained(name, local_files_only=True) for each in (AutoFeatureExtractor, AutoModel)
    )
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model

    @torch.inference_mode()
    def embed(file: Any) -> Any:
        inputs = prepare(soundfile.read(file)[0], sampling_rate=16000, return_tensors="pt")
        return torch.cat(encoder(**inputs, output_hidden_states=True).hidden_states).mean(1).ravel().numpy()

    return embed


def extract(folder: str, kind: str, name: str) -> None:
    import pandas as pd

    from timed.clock import repeated

    files, measure, rows = sorted(Path(folder).rglob("*.wav")), measurer(kind, name), []
    most = ENCODED_CLIPS if kind == "encoder" else len(files)
    print(*repeated(lambda number: rows.append(measure(files[number])), len(files), most))
    pd.DataFrame(rows).rename(columns=str).to_parquet("plain.parquet")


def _examples(source: str) -> tuple[Any, Any, Any]:
    """The features, labels and groups of a table, or of a folder with a subfolder for each class."""
    import pandas as pd

    if source.endswith(".csv"):
        X = pd.read_csv(source)
        y, groups = X.pop("label"), X.pop("group")
        return X.to_numpy(), y, groups
    files = sorted(Path(source).rglob("*.wav"))
    X = list(map(measurer("opensmile", "eGeMAPSv02"), files))
    return X, pd.Series([file.parent.name for file in files]), range(len(files))


def select(source: str) -> None:
    import joblib
    from sklearn.model_selection import GroupKFold, cross_val_score

    X, y, groups = _examples(source)
    cross_val_score(selecting(), X, y, groups=groups, cv=GroupKFold(5), n_jobs=2)
    joblib.dump(selecting().fit(X, y), "plain.joblib")


def spel(source: str) -> None:
    X, labels, _ = _examples(source)
    y = labels.factorize()[0]
    y[::7] = -1
    self_training().fit(X, y)


def predict(model: str, source: str) -> None:
    import joblib
    import pandas as pd

    pd.DataFrame(joblib.load(model).predict_proba(_examples(source)[0])).to_csv("plain.csv")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
