"""What every benchmark shares: the data, a trained run, and ways to time things."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from statistics import median

import psutil

from senti_ray.data.corpus import Corpus
from senti_ray.evaluate.systems import held_out_posts
from senti_ray.store import Run

COMMAND = [sys.executable, "-m", "senti_ray"]


def run(*command, **options):
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{ended.stderr[-3000:]}")
    return ended


def seconds(work, repeats=1):
    """The median of several goes."""

    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return median(once() for _ in range(repeats))


def compared(work, ours, rival, theirs, unit, *, lower_is_better=False):
    def shown(value):
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    ratio = theirs / ours if lower_is_better else ours / theirs
    return {
        "work": work,
        "senti-ray": shown(ours),
        "against": rival,
        "theirs": shown(theirs),
        "ratio": f"{ratio:.2f}",
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Bench:
    def __init__(self, options):
        self.options, self.folder = options, options.folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def run(self):
        if self.options.run:
            return Run.open(self.options.run)
        data = [f"--dialogues={path}" for path in self.options.dialogues]
        data += [f"--sentiment-data={path}" for path in self.options.sentiment_data]
        print("training the run to be timed", file=sys.stderr)
        run(*COMMAND, "train", self.folder / "run", *data)
        return Run.open(self.folder / "run")

    @cached_property
    def corpus(self):
        return Corpus(self.run.artifacts()["corpus"])

    def posts(self, count):
        """Test posts, which nothing was tuned to. They repeat if there are too few."""
        held_out = [post.text for post in held_out_posts(self.corpus, "test", count)]
        return [held_out[i % len(held_out)] for i in range(count)]

    @contextmanager
    def server(self, *command):
        """Runs a command that takes `--port`, and yields its URL and process once it listens."""
        port = free_port()
        with open(self.folder / "server.log", "w") as log:
            process = psutil.Popen([*map(str, command), f"--port={port}"], stdout=log, stderr=log)
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"a server did not start; see {log.name}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", process
        finally:
            if process.poll() is None:
                family = [process, *process.children(recursive=True)]
                process.terminate()
                for survivor in psutil.wait_procs(family, timeout=20)[1]:
                    survivor.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
