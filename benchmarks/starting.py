"""A new process for each command."""

import sys
from functools import partial

from benchmarks.bench import COMMAND, compared, run, seconds


def cold(bench):
    def took(*command):
        return seconds(partial(run, *command), 9)

    torch_alone = took(sys.executable, "-c", "import torch")
    reply = ["reply", "I start a new job tomorrow.", "--sentiment=0.9"]
    cases = {
        "reply, by the starter": reply,
        "reply, by the run": [*reply, f"--run={bench.run}"],
        "--help": ["--help"],
    }
    for name, arguments in cases.items():
        yield compared(name, took(*COMMAND, *arguments), "import torch", torch_alone, "s")
