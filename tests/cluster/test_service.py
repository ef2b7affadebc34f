"""The RayService's own Serve config and node groups, under Ray's autoscaler."""

import operator
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
import yaml
from chat_models import tiny_chat_model
from clusters import BIN
from kuberay import autoscaled, head
from manifests import ROOT, load
from running import cli, free_port, settings, started, wait_for

from senti_ray import Bot
from senti_ray.store import Run

pytestmark = [pytest.mark.ray, pytest.mark.cluster]
KEY = {"Authorization": "Bearer test"}
CLIENTS = 6


def deploy(ray, config, folder):
    (path := folder / "serve.yaml").write_text(yaml.safe_dump(config))
    with started(BIN / "serve", "deploy", path, "-a", ray.dashboard, env=ray.client) as deploying:
        deploying.succeeds()


def quick_serve_config(model, port):
    """The manifest's, with short delays and the fewest replicas that need a second node."""
    config = yaml.safe_load(load("rayservice")["spec"]["serveConfigV2"])
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    config["proxy_location"] = "HeadOnly"  # the nodes share this machine's ports
    args = config["applications"][0]["args"]
    args |= {"model": model, "protect": False}
    quick = {"upscale_delay_s": 1, "downscale_delay_s": 5, "target_ongoing_requests": 1}
    args["deployments"]["plug_and_play"] |= quick | {"max_replicas": 3, "max_batch_size": 1}
    args["deployments"]["chat"] |= quick | {"max_replicas": 2}
    return config


@contextmanager
def burst(port, **body):
    """Clients that ask without a pause until the block ends. Each must always be answered."""
    asked, enough = {"text": "How was the zoo today?", "sentiment": 0} | body, threading.Event()

    def ask():
        with httpx.Client(headers=KEY, trust_env=False, timeout=90) as http:
            while not enough.is_set():
                answer = http.post(f"http://127.0.0.1:{port}/v1/reply", json=asked)
                assert answer.status_code == 200, answer.text

    def is_going():
        return not any(client.done() for client in clients)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(ask) for _ in range(CLIENTS)]
        try:
            yield is_going
        finally:
            enough.set()
    for client in clients:
        client.result()


def test_a_burst_adds_only_its_own_replicas_and_nodes(tmp_path):
    run, port = shutil.copytree(ROOT / "tests/runs/format-1", tmp_path / "run"), free_port()
    Run(run).commit(withdrawn=["persona", "dual", "tagged", "rl_positive", "cyclegan"])  # unused
    config = quick_serve_config(tiny_chat_model(tmp_path / "model"), port)

    with autoscaled("rayservice", {"SENTI_RAY_RUN": str(run)}) as ray:

        def application():
            return ray.get("/api/serve/applications/")["applications"]["senti-ray"]

        def sizes():
            """Each deployment's running replicas, and the nodes that have its resource."""
            deployments, nodes = application()["deployments"], ray.nodes()
            found = {
                name: (
                    sum(replica["state"] == "RUNNING" for replica in deployment["replicas"]),
                    sum(name in node["resources_total"] for node in nodes),
                )
                for name, deployment in deployments.items()
            }
            print(found)  # pytest shows it if the test fails
            return found

        def reaches(name, size, is_going):
            """Nothing else grows on the way, and what had grown before shrinks again."""
            most = sizes()

            def is_there():
                now = sizes()
                for other in now.keys() - {name}:
                    assert all(map(operator.le, now[other], most[other])), other
                return now == at_rest | {name: size} or not is_going()

            wait_for(is_there, 600, every=2)

        wait_for(lambda: len(ray.nodes()) == 3, 300, every=2)
        deploy(ray, config, tmp_path)
        wait_for(lambda: application()["status"] in ("RUNNING", "DEPLOY_FAILED"), 400, every=2)
        assert application()["status"] == "RUNNING", application()["message"]
        at_rest = sizes()
        assert at_rest["plug_and_play"] == at_rest["chat"] == (1, 1)

        with burst(port, method="plug_and_play") as is_going:
            reaches("plug_and_play", (3, 2), is_going)
        with burst(port, method="steer", max_tokens=32) as is_going:
            reaches("chat", (2, 2), is_going)


def test_the_manuals_redeploy_puts_a_newly_trained_model_into_service(tmp_path):
    run, port, asked = tmp_path / "run", free_port(), {"text": "How was the zoo?", "temperature": 0}
    manual = (ROOT / "docs" / "serving.md").read_text()
    config = yaml.safe_load(manual.rpartition("```yaml")[2].partition("```")[0])
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    (application,) = config["applications"]
    application["args"]["run"] = str(run)

    def served():
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{port}/v1/reply"
            answer = httpx.post(url, json=asked, headers=KEY, trust_env=False, timeout=60)
            return answer.is_success and answer.json()["text"]

    replies = set()
    with head("raycluster", {"num-cpus": 2}, {}) as ray:
        for release, steps in enumerate([2, 200]):
            changes = settings(base__steps=steps)
            cli("train", run, "--no-ray", "--methods=base", *changes).succeeded()
            application["runtime_env"]["env_vars"]["RELEASE"] = str(release)
            deploy(ray, config, tmp_path)
            replies.add(expected := Bot.load(run).reply(**asked).text)
            wait_for(lambda: served() == expected, 300, every=1)
    assert len(replies) == 2
