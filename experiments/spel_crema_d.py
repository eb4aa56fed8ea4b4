"""`evofs spel` on CREMA-D, by clip and by actor, and what each kind of member adds.

    python experiments/spel_crema_d.py FOLDER [--only PATTERN]

Needs EVOFS_DATA. Each run has a folder in FOLDER, so an interrupted experiment resumes, though the time of
the run that was interrupted is then too short. Features come from the cache if they are there.
"""

import argparse
import re
import time
from functools import partial
from pathlib import Path

import pandas as pd
from net_speed import plain_loop

from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.workflows.spel import spel
from evofs.workflows.spel.settings import EXPERIMENTS

EVOLVED, LINEAR, DEEP, WHISPER = ["mcgp:egemaps"], ["linear:compare"], ["cnn"] * 2, ["linear:whisper-base"]
TEAMS = {
    "default": {},
    "no nets": {"members": EVOLVED + LINEAR},
    "no mcgp": {"members": LINEAR + DEEP},
    "with whisper": {"members": EVOLVED + LINEAR + DEEP + WHISPER},
    "mcgp and whisper": {"members": EVOLVED + WHISPER},
}
RUNS = {
    "one cnn, by clip": {"members": ["cnn"], "steps": 0, "split": "clip"},
    **{f"{name}, by clip": team | {"split": "clip"} for name, team in TEAMS.items()},
    **{f"{name}, by actor": team for name, team in TEAMS.items()},
    **{
        f"{name}, by actor, per speaker": TEAMS[name] | {"normalise": "speaker"}
        for name in ("with whisper", "mcgp and whisper")
    },
}


def timed_run(folder: Path, settings: dict, jobs: int) -> dict:
    start = time.perf_counter()
    result = spel(Source(db="crema-d"), runner=Runner(jobs), out=folder, resume=True, **settings)
    return {"result": result, "seconds": time.perf_counter() - start}


def shown(score: dict) -> str:
    low, high = score["accuracy_interval"]
    return f"{100 * score['accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def summary(run: dict) -> dict:
    result = run["result"]
    return {
        "plain": shown(result["before"]),
        "self-paced": shown(result["after"]),
        "kept step": result["kept_step"],
        "McNemar p": round(result["mcnemar"]["p"], 2),
        "seconds": round(run["seconds"]),
        "members": ", ".join(
            f"{each['name']} {100 * each['before']['accuracy']:.1f}" for each in result["members"]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the runs' names")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    keeper = Runner(checkpoints=options.folder / "finished")
    runs = {
        name: keeper.remember(name, partial(timed_run, options.folder / name, settings, options.jobs))
        for name, settings in RUNS.items()
        if re.search(options.only, name)
    }
    print(pd.DataFrame({name: summary(run) for name, run in runs.items()}).T.to_string())
    if single := runs.get("one cnn, by clip"):
        speed = keeper.remember("plain loop", lambda: {"clips": plain_loop("cpu", batches=4)})["clips"]
        seconds = EXPERIMENTS["crema-d"].net["epochs"] * single["result"]["parts"]["train"]["rows"] / speed
        print(
            f"A plain loop trains the paper's ResNet-18 on {speed:.1f} clips a second: {seconds / 3600:.1f} "
            f"hours, which is {seconds / single['seconds']:.0f} times the whole run of one cnn."
        )


if __name__ == "__main__":
    main()
