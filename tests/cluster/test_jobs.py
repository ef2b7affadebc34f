"""Jobs on the standing cluster, with two nodes and S3, as docs/cluster.md submits them."""

import re
import uuid
from contextlib import contextmanager

import httpx
import pytest
from clusters import BIN, s3_server
from kuberay import can_run, head
from manifests import MANUAL, pods
from running import free_port, settings, started, wait_for

from senti_ray import Bot
from senti_ray.store import Run

pytestmark = [pytest.mark.ray, pytest.mark.cluster]
ONE_CPU = {"num-cpus": 1}  # so that two workers cannot share a node


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    return tmp_path_factory.mktemp("private")


def hiding(folder):
    """The prefix under which a process finds the folder empty, where that can be had."""
    mount = 'mount -t tmpfs none "$0" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    return prefix if can_run(prefix) else []


@pytest.fixture(scope="module")
def ray(private):
    with (
        s3_server("your-bucket") as (s3, _),
        head("raycluster", ONE_CPU, {k: v for k, v in s3.items() if "KEY" not in k}) as cluster,
        cluster.worker("plug-and-play", ONE_CPU, under=hiding(private)),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in s3.items():
            patch.setenv(name, value)
        yield cluster


@contextmanager
def submitted(ray, *command, options=()):
    """Yields the client's process, and a reader of the job's whole log."""
    name = uuid.uuid4().hex
    submit = [BIN / "ray", "job", "submit", "--submission-id", name, *options, "--", *command]
    with started(*submit, env=ray.client) as client:
        client.says("submitted successfully")
        try:
            yield client, lambda: ray.get(f"/api/jobs/{name}/logs")["logs"]
        finally:
            if client.poll() is None:
                with started(BIN / "ray", "job", "stop", name, env=ray.client) as stopping:
                    stopping.succeeds()


def job(ray, *command, options=(), fails=False):
    with submitted(ray, *command, options=options) as (client, log):
        assert bool(client.wait(1500)) == fails, log()
        return log()


def test_a_job_needs_the_token_and_does_not_run_as_root(ray):
    assert ray.http.get(f"{ray.dashboard}/api/jobs/").status_code == 401
    (user,) = re.findall(r"uid=(\d+)", job(ray, "id"))
    assert user != "0"


def test_a_run_in_a_jobs_working_directory_is_refused(ray, tmp_path):
    (tmp_path / "notes.txt").write_text("sent with the job")
    sent = ["--working-dir", tmp_path]
    log = job(ray, "senti-ray", "train", "runs/chat", options=sent, fails=True)
    assert "working directory, which Ray deletes" in log


def test_a_path_that_another_node_cannot_see_is_refused(ray, private):
    if not hiding(private):
        pytest.skip("cannot give a node a folder of its own here")
    assert "cannot see" in job(ray, "senti-ray", "train", private / "run", fails=True)
    assert not (private / "run" / "artifacts").exists()


def test_a_sweep_starts_from_an_empty_place_on_s3_and_promotes_its_winner(ray):
    run, quick = Run("s3://your-bucket/runs/empty"), settings(classifier__steps=30)
    job(ray, "python", "-m", "senti_ray.tune.classifier", run, *quick, "--promote")
    trials = run.read_record("sweeps/classifier/results.json")["trials"]
    assert len(trials) == 6
    assert run.artifact("classifier").folder == trials[0]["folders"]["classifier"]


def test_two_nodes_train_evaluate_sweep_and_serve_the_manifests_run(ray):
    run, port = Run(pods("raycluster")["head"].env["SENTI_RAY_RUN"]), free_port()
    judges = settings(**{f"judge_{name}__steps": 20 for name in ("coh1", "coh2", "lm")})
    job(ray, "senti-ray", "train", "--workers", 2, "--methods", "base", *judges)
    valid = run.artifact("base").summary["valid"]
    assert valid["nll_shuffled"] > 1.3 * valid["nll"]

    job(ray, "senti-ray", "evaluate", "--no-ray", "--posts", 5)
    assert run.exists("report.html")

    (sweep,) = re.findall(r"ray job submit -- (python .*)", MANUAL)
    assert f"results: {run}/sweeps/rl_weights" in job(ray, *sweep.split())
    trials = run.read_record("sweeps/rl_weights/results.json")["trials"]
    whole = {tuple(t["settings"].values()): t["figures"] for t in trials if "figures" in t}
    assert len(trials) == 8
    assert {(0, 0), (0.5, 0), (0.8, 0), (0.3, 0.3)} <= whole.keys()
    assert whole[0, 0]["sentiment"] > whole[0.8, 0]["sentiment"]

    body, key = {"text": "How was the zoo?", "seed": 1}, {"Authorization": "Bearer test"}
    with submitted(ray, "senti-ray", "serve", "--port", port) as (client, log):
        wait_for(lambda: "ready at" in log() or client.poll() is not None, 400, every=2)
        assert "ready at" in log()
        url = f"http://127.0.0.1:{port}/v1/reply"
        served = httpx.post(url, json=body, headers=key, trust_env=False, timeout=60)
    ray.request("DELETE", "/api/serve/applications/")  # so that no replica keeps a CPU
    assert served.json()["text"] == Bot.load(str(run)).reply(**body).text
