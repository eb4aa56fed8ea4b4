"""Do runs survive kills, spread over a cluster, and grow no faster than their data?

    python experiments/resilience.py [kills | dead-worker | two-workers | size]

With no part named, all run. `kills` and `dead-worker` need audio: Berlin's, in $EVOFS_DATA/berlin.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
from loopback import loopback_cluster

from evofs.core.storage import plain, read_state
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.workflows.extract import load_table

KILLED = {
    "select": (7, "select --db berlin --folds 3 --max-features 10"),
    "compare": (7, "compare --db berlin --folds 3 --methods pca,oga,mrmr,mcgp --classifiers knn,nb,jrip"),
    "spel": (6, "spel clips.csv --member cnn --member mcgp:egemaps --epochs 4 --steps 2"),
}


class Job:
    """One `evofs` command in a process of its own."""

    def __init__(self, words: str, out: str) -> None:
        self.out, self.log = Path(out), Path(f"{out}.log")
        self.started = time.perf_counter()
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "evofs", *words.split(), "--out", out, "--json"]
            self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)

    def finish(self) -> "Job":
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        self.seconds, self.megabytes = time.perf_counter() - self.started, usage.ru_maxrss / 1024
        if self.process.returncode:
            sys.exit(self.log.read_text())
        return self

    def checkpoints(self) -> int:
        with suppress(FileNotFoundError):
            return len(list(self.out.glob(".checkpoints/[!.]*.safetensors")))
        return 0

    def wait_until(self, condition: Callable[[], Any]) -> None:
        while not condition():
            if self.process.poll() is not None:
                sys.exit(self.log.read_text())
            time.sleep(0.02)

    def most_checkpoints(self) -> int:
        """Watch the job to its end."""
        most = 0
        while self.process.poll() is None:
            most = max(most, self.checkpoints())
            time.sleep(0.02)
        if self.process.returncode:
            sys.exit(self.log.read_text())
        return most

    def kill(self, ending: int) -> int:
        """Ctrl-C reaches every process, and `kill -9` only the first. Return how many are left running."""
        parent = psutil.Process(self.process.pid)
        children = parent.children(recursive=True)
        for process in [parent, *children] if ending == signal.SIGINT else [parent]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        if self.process.wait() == 0:
            sys.exit(f"{self.out} finished before it was killed.")
        survivors = psutil.wait_procs(children, timeout=10)[1]
        return sum(each.status() != psutil.STATUS_ZOMBIE for each in survivors)

    def has_begun(self) -> bool:
        return (self.out / ".checkpoints/run.json").exists()

    def outputs(self) -> dict[str, Any]:
        """The result without its timings, every table byte for byte, and every number of the model."""
        return {
            "result": json.loads((self.out / "result.json").read_text(), object_hook=untimed),
            **{path.name: path.read_bytes() for path in self.out.glob("*.csv")},
            **{path.name: plain(read_state(path)) for path in self.out.glob("*.safetensors")},
        }


def untimed(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if not key.endswith("seconds")}


def verdict(job: Job, unbroken: Job) -> str:
    ours, theirs = job.outputs(), unbroken.outputs()
    different = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    return f"DIFFERENT in {', '.join(different)}" if different else "identical"


def kills() -> None:
    """Each kill falls a random delay after a random number of checkpoints, so that every stage meets some."""
    write_small_manifest()
    draw = random.Random(0)
    for name, (count, words) in KILLED.items():
        unbroken = Job(f"{words} --jobs 1", name)
        total = unbroken.most_checkpoints()
        for trial in range(count):
            ending, jobs = signal.SIGINT if trial % 3 == 2 else signal.SIGKILL, 2 - trial % 2
            job, due = Job(f"{words} --jobs {jobs}", f"{name}-{trial}"), draw.randrange(total)
            job.wait_until(lambda: job.has_begun() and job.checkpoints() >= due)  # noqa: B023
            time.sleep(draw.uniform(0, 0.3))
            orphans = job.kill(ending)
            kept = f"{job.checkpoints()} of {total} checkpoints" if job.has_begun() else "saving the result"
            resumed = Job(f"{words} --jobs {3 - jobs} --resume", str(job.out)).finish()
            print(f"{name}: {ending.name} after {kept}, {orphans} orphans: {verdict(resumed, unbroken)}")


def write_small_manifest() -> None:
    clips = sorted((Path(os.environ["EVOFS_DATA"]) / "berlin/wav").glob("*[WTN]a.wav"))
    rows = [{"file": clip, "label": clip.name[5], "group": clip.name[:2]} for clip in clips]
    pd.DataFrame(rows).to_csv("clips.csv", index=False)


def dead_worker() -> None:
    write_small_manifest()
    for name, (_, words) in KILLED.items():
        unbroken = Job(f"{words} --jobs 1", f"local-{name}").finish()
        with loopback_cluster(2) as cluster:
            job = Job(f"{words} --scheduler {cluster.scheduler_address}", f"dask-{name}")
            job.wait_until(lambda: job.checkpoints() and busy_workers(cluster))  # noqa: B023
            os.kill(busy_workers(cluster)[0], signal.SIGKILL)
            done = job.checkpoints()
            print(f"{name}: a busy worker killed after {done} checkpoints: {verdict(job.finish(), unbroken)}")


def busy_workers(cluster: Any) -> list[int]:
    busy = [worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing]
    return [cluster.workers[name].pid for name in busy]


def two_workers() -> None:
    """Whole commands, with start-up and the report, on workers that have already served a small job."""
    jobs = []
    for count in (1, 2):
        with loopback_cluster(count) as cluster:
            words = f"compare --db berlin --scheduler {cluster.scheduler_address}"
            Job(f"{words} --folds 2", f"warm-{count}").finish()
            jobs.append(Job(f"{words} --repeats 5", f"workers-{count}").finish())
    one, two = (job.seconds for job in jobs)
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast, {verdict(*jobs)}")


def size() -> None:
    """Berlin's table, and ten noisy copies of it. Resuming a finished run costs all but the work."""
    berlin, _ = load_table(Source(db="berlin"), None, Runner())
    noise = np.random.default_rng(0)
    for copies in (1, 10):
        features = pd.concat([berlin.features] * copies, ignore_index=True)
        features += noise.normal(size=features.shape) * features.std().to_numpy() * 0.3
        rows = pd.concat([berlin.rows[["label", "group"]]] * copies, ignore_index=True)
        rows.join(features).to_parquet(f"{copies}.parquet")
        words = f"select {copies}.parquet --folds 5 --jobs 1"
        job = Job(words, f"size-{copies}").finish()
        rest = Job(f"{words} --resume", f"size-{copies}").finish()
        work = job.seconds - rest.seconds
        print(f"{len(rows)} rows: {job.seconds:.1f} s ({work:.1f} s of work), {job.megabytes:.0f} MB")


PARTS = {"kills": kills, "dead-worker": dead_worker, "two-workers": two_workers, "size": size}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS)
    asked = parser.parse_args().part
    sys.stdout.reconfigure(line_buffering=True)
    if "EVOFS_DATA" in os.environ:
        os.environ["EVOFS_DATA"] = str(Path(os.environ["EVOFS_DATA"]).resolve())
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in [asked] if asked else PARTS:
            PARTS[part]()
