"""What every benchmark shares: the data, a trained run, and ways to time things."""

import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from itertools import cycle, islice
from statistics import median

import httpx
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


def timed(work):
    """Its result, and its seconds."""
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def seconds(work, repeats=1):
    """The median of several goes."""
    return median(timed(work)[1] for _ in range(repeats))


def memory_gb(process):
    """With all its children. Pages that they share count once."""
    return sum(p.memory_full_info().pss for p in [process, *process.children(True)]) / 1e9


def compared(work, ours, rival, theirs, unit, *, lower_is_better=False):
    def shown(value):
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    row = {"work": work, "senti-ray": shown(ours), "against": "", "theirs": "", "ratio": ""}
    if rival:
        ratio = theirs / ours if lower_is_better else ours / theirs
        row |= {"against": rival, "theirs": shown(theirs), "ratio": f"{ratio:.2f}"}
    return row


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

    def messages(self, count):
        """For the default models. They repeat if there are too few."""
        lines = self.options.messages.read_text("utf-8").splitlines()
        random.Random(0).shuffle(lines)
        return list(islice(cycle(lines), count))

    @contextmanager
    def server(self, *command, ready=None):
        """Runs a command that takes `--port`, and yields its URL and process.

        It waits until the server listens, and until the path `ready` answers, if there is one.
        """
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        with open(self.folder / "server.log", "a") as log:
            process = psutil.Popen(
                list(map(str, [*command, "--port", port])), stdout=log, stderr=log
            )
        try:
            while not _is_listening(port) or (ready and not _answers(url + ready)):
                if process.poll() is not None:
                    sys.exit(f"a server did not start; see {log.name}")
                time.sleep(0.2)
            yield url, process
        finally:
            if process.poll() is None:
                family = [process, *process.children(recursive=True)]
                process.terminate()
                for survivor in psutil.wait_procs(family, timeout=20)[1]:
                    survivor.kill()


def _answers(url):
    return httpx.get(url, trust_env=False, timeout=120).is_success


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
