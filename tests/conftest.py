import os
import shutil
import signal

import pytest
import torch
from hypothesis import settings
from running import cli

from senti_ray import Bot
from senti_ray.control.parts import Parts
from senti_ray.serve.api import make_api
from senti_ray.serve.config import CLASSIFIER, ServeConfig
from senti_ray.serve.front import Front
from senti_ray.serve.replicas import answer_of
from senti_ray.serve.service import Service
from senti_ray.store import Run
from senti_ray.text.blocklist import Blocklist

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests must never join a developer's cluster or touch their run.
for variable in ("RAY_ADDRESS", "SENTI_RAY_RUN", "SENTI_RAY_API_KEY", "SENTI_RAY_UPSTREAM_KEY"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session")
def english_run(tmp_path_factory):
    """Every method, trained on the built-in synthetic corpus."""
    run = tmp_path_factory.mktemp("runs") / "english"
    cli("train", run, "--no-ray").succeeded()
    return run


@pytest.fixture(scope="session")
def chinese_run(tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "中文 run"
    methods = ["--methods", "persona,cyclegan"]
    cli("train", run, "--no-ray", *methods, "--set", "corpus.language=zh").succeeded()
    return run


@pytest.fixture(scope="session")
def evaluation(english_run):
    """Also trains the judges into the English run."""
    return cli("evaluate", english_run, "--no-ray", "--json", "--posts", 80).json()


@pytest.fixture(scope="session")
def bot(english_run):
    return Bot.load(english_run)


@pytest.fixture(scope="session")
def posts(english_run):
    return cli("posts", english_run, "--posts", 60).succeeded().out.splitlines()


@pytest.fixture(scope="session")
def artifacts(english_run):
    return Run(english_run).artifacts()


@pytest.fixture(scope="session")
def api(bot, artifacts):
    """Makes the HTTP application, in front of models that run in this process."""
    parts = Parts(artifacts, Blocklist([]))

    def lane(part):
        answer = answer_of(parts, part)

        async def send(item):
            return answer([item])[0]

        return send

    own = {CLASSIFIER: lane(None)} | {part.name: lane(part) for part in bot.router.parts()}

    def make(key=None, lanes=own, **config):
        front = Front.of(artifacts, "the run", ServeConfig.parse(config))
        return make_api(Service(front.router, lanes, front.config, front.blocklist), key)

    return make


@pytest.fixture
def run_copy(english_run, tmp_path):
    return shutil.copytree(english_run, tmp_path / "copy")


@pytest.fixture
def write(tmp_path):
    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return str(path)

    return write_file
