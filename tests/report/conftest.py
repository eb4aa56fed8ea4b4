"""Made-up results in the documented shapes, of any size and with any names."""

import numpy as np
import pytest

METHODS = ["all", "pca", "oga", "mcgp", "mcgp-ens"]
OPERATORS = ["tournament+weak", "tournament+strong", "proportional+weak", "proportional+strong"]
AWKWARD_NAMES = [
    "<b>x</b>",
    "</svg><script>document.title='hacked'</script>",
    "=1+1",
    "$\\frac{a$ and $b$",
    "[bold red]r[/] :smile:",
    "a|b *c* _d_ `e` [f](g) &amp;",
    "100% #1 {a}~b^c -- \\input",
    "_Ärger 怒り",
]


def scored(uar, *metrics):
    """Each further metric is one point higher."""
    values = {metric: uar + 0.01 * place for place, metric in enumerate(metrics)}
    return values | {f"{metric}_interval": [value - 0.04, value + 0.04] for metric, value in values.items()}


def confusion(classes):
    counts = np.random.default_rng(0).integers(6, size=(len(classes),) * 2)
    return (counts + 20 * np.eye(len(classes), dtype=int)).tolist()


def search(features, classes):
    front = [
        {
            "n_features": size,
            "features": features[:size],
            "hidden": f"{size} relu" if size % 3 else "",
            "connections": size * (len(classes) + size % 3 * 9),
            "correlation": size / (len(features) + 1),
            "chosen": size == len(features) // 2,
        }
        for size in range(1, len(features) + 1)
    ]
    layers = [[["relu", 48], ["tanh", 2]], [["sigmoid", 3]]]
    chances = np.random.default_rng(0).dirichlet([2] * 4, 30).T.tolist()
    return {
        "method": "mcgp",
        "front": front,
        "network": {"inputs": features[: len(features) // 2], "layers": layers, "outputs": classes},
        "operators": dict(zip(OPERATORS, chances, strict=True)),
    }


def selection_result(
    command="select",
    features=tuple(f"mfcc{number}_mean" for number in range(20)),
    classes=("anger", "fear", "joy"),
    groups=("03", "08", "09", "10"),
    classifiers=("knn", "logistic"),
    difference=0.05,
    verdict="better",
):
    features, classes = list(features), list(classes)
    uars = dict(zip(METHODS, [0.6, 0.5, 0.55, 0.59 + difference, 0.6 + difference], strict=True))
    sizes = dict(zip(METHODS, [45, 10, 10, 8.4, 10], strict=True))
    pairs = [(method, classifier) for method in METHODS for classifier in classifiers]
    pairs += [("mcgp", "networks"), ("mcgp-ens", "networks")]
    shares = [
        {"feature": name, "share": 1 - 4 * place // len(features) / 4} for place, name in enumerate(features)
    ]
    result = {
        "command": command,
        "rows": 535,
        "features": 45,
        "classes": classes,
        "protocol": "leave one speaker out",
        "design": {"folds": 4, "repeats": 1, "seed": 0, "tested_rows": 535, "groups": len(groups)}
        | {
            "normalise": None,
            "max_features": None,
            "preset": "default",
            "chance": 1 / 3,
            "resampled": "groups",
        },
        "scores": [
            {"method": method, "classifier": classifier, "n_features": sizes[method]}
            | scored(uars[method], "uar", "accuracy", "macro_f1")
            for method, classifier in pairs
        ],
        "methods": [
            {"method": method, "evolved": "mcgp" in method, "n_features": sizes[method], "seconds": 0.5}
            | {"evaluations": None, "stability": None if method in ("all", "pca") else 0.4}
            | scored(uars[method], "uar")
            for method in METHODS
        ],
        "tests": [
            {"method": method, "classifier": classifier, "baseline": "all", "verdict": verdict}
            | {"baseline_classifier": classifiers[0] if classifier == "networks" else classifier}
            | {"difference": uars[method] - 0.6, "interval": [uars[method] - 0.62, uars[method] - 0.58]}
            | {"p": 0.002, "p_adjusted": 0.4 if verdict == "unclear" else 0.016}
            for method in METHODS[3:]
            for classifier in [*classifiers, "networks", "mean"]
        ],
        "headline": {"method": "mcgp-ens", "classifier": "networks"},
        "curve": {
            "classifier": classifiers[0],
            "points": [{"method": "all", "n_features": 45} | scored(0.6, "uar")]
            + [
                {"method": method, "n_features": size} | scored(uars[method] - 0.2 / size, "uar")
                for method in ("pca", "mcgp")
                for size in (1, 2, 4, 8)
            ],
        },
        "chosen": {"oga": shares[1::2], "mcgp": shares[::2], "mcgp-ens": shares},
        "confusion": confusion(classes),
        "per_group": [
            {
                "group": group,
                "rows": 50,
                "uar": 0.4 + place * 7 % 11 / 30,
                "accuracy": 0.5 + place * 7 % 11 / 40,
            }
            for place, group in enumerate(groups)
        ],
        "search": search(features, classes),
        "skipped": [{"file": f"{classes[0]}.wav", "reason": "it is silent"}],
        "notes": [f"The column {features[0]} has missing values."],
    }
    return result | ({"selected": features[: len(features) // 2]} if command == "select" else {})


def spel_result(
    classes=("anger", "fear", "joy"), members=("linear:egemaps", "cnn"), task="classification", gain=0.06
):
    def score(value):
        if gain is None:
            return None
        return scored(0.5 + gain * value, *(["wlrap"] if task == "detection" else ["uar", "accuracy"]))

    fixed = 30 + round(400 * (gain or 0))
    return {
        "command": "spel",
        "task": task,
        "preset": "default",
        "seed": 0,
        "protocol": "One corpus, split four ways by speaker.",
        "classes": list(classes),
        "parts": {part: {"rows": 400, "groups": 3} for part in ("train", "validation", "pool", "test")},
        "before": score(0),
        "rescaled": score(0.25),
        "after": score(1),
        "steps": [
            {
                "step": step,
                "pseudo_labels": {name: 5 * step + place for place, name in enumerate(classes[1:])},
            }
            | {"validation": 0.5 + step / 100, "score": score(step / 2), "undone": None}
            for step in (1, 2)
        ]
        + [{"step": 3, "pseudo_labels": {}, "validation": None, "score": None, "undone": "the loss is NaN"}],
        "kept_step": 2,
        "members": [
            {"name": name, "weight": 0.5, "before": score(-1), "after": score(0.5)} for name in members
        ],
        "mcnemar": gain and {"fixed": fixed, "broken": 30, "p": 0.004, "significant": abs(gain) > 0.05},
        "confusion": confusion(classes) if gain is not None and task == "classification" else None,
        "published": {"metric": "accuracy", "before": 0.6654, "after": 0.6812},
        "notes": [],
        "skipped": [],
    }


@pytest.fixture(scope="session")
def selection():
    return selection_result


@pytest.fixture(scope="session")
def spel():
    return spel_result


@pytest.fixture(scope="session")
def awkward_names():
    return AWKWARD_NAMES
