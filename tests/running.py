"""Run the command line, in this process or in one of its own."""

import io
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from unittest import mock

import psutil
import uvicorn

from senti_ray.cli import main
from senti_ray.methods.builtin import trained_methods

COMMAND = [sys.executable, "-m", "senti_ray"]
# What a run with no backbone has.
OWN_METHODS = {spec.name: spec for spec in trained_methods(()) if spec.name != "backbone"}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def succeeded(self):
        assert self.status == 0, self.err
        return self

    def json(self):
        return json.loads(self.succeeded().out)

    def refusal(self):
        """The one line that a user's mistake gets."""
        assert self.status == 2, self.err
        assert self.out == ""
        (line,) = self.err.splitlines()
        return line


def cli(*arguments, stdin="", entry=main):
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["senti-ray", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
        mock.patch("signal.signal"),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            entry()
        except SystemExit as ended:
            status = ended.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())


def settings(**values):
    """base__steps=1 -> --set base.steps=1"""
    return [f"--set={name.replace('__', '.')}={value}" for name, value in values.items()]


def wait_for(condition, seconds=180, every=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(every)
    return result


# Below the ports that the system hands out, one of which Ray could take before a server binds it.
_PORTS = iter(random.SystemRandom().sample(range(20_000, 32_000), 12_000))


def free_port():
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


@contextmanager
def listening(app):
    """Yields the URL of an ASGI application that runs in a thread."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_for(lambda: server.started, every=0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Process(subprocess.Popen):
    def output(self):
        return os.pread(self.log.fileno(), 10_000_000, 0).decode(errors="replace")

    def succeeds(self, seconds=400):
        assert self.wait(seconds) == 0, self.output()
        return self.output()

    def says(self, text):
        wait_for(lambda: text in self.output() or self.poll() is not None)
        assert text in self.output(), self.output()

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)


@contextmanager
def started(*command, env=None, cwd=None):
    """A process with its own Ray folder. It and all that it started end with the block."""
    # Ray's socket paths must be short.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as log,
    ):
        environment = os.environ | {"RAY_TMPDIR": folder, "OMP_NUM_THREADS": "1"} | (env or {})
        process = Process(list(map(str, command)), stdout=log, stderr=log, env=environment, cwd=cwd)
        process.log = log
        try:
            yield process
        finally:
            if process.poll() is None:
                family = process.descendants()
                process.send_signal(signal.SIGTERM)
                _, alive = psutil.wait_procs([psutil.Process(process.pid), *family], timeout=30)
                for survivor in alive:
                    survivor.kill()
            process.wait()
