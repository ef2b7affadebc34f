"""The autoscaler and a redeploy, on real Ray processes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml
from clusters import BIN, head
from manifests import load
from running import cli, free_port, settings, started, wait_for

from senti_ray import Bot

pytestmark = [pytest.mark.ray, pytest.mark.cluster]


def autoscaling_cluster(tmp_path, env):
    """Ray's real autoscaler, with a provider that starts nodes on this machine."""
    from ray.cluster_utils import FAKE_HEAD_NODE_ID

    port = free_port()

    def node_type(cpus, most):
        resources = {"CPU": cpus, "plug_and_play": 1, "object_store_memory": 100_000_000}
        return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}

    switches = [
        "use_node_id_as_ip",
        "disable_node_updaters",
        "disable_launch_config_check",
        "launch_multiple",
    ]
    commands = [
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    ]
    config = {
        "cluster_name": "test",
        "max_workers": 1,
        "idle_timeout_minutes": 0.1,
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "head_node_id": FAKE_HEAD_NODE_ID,
            "gcs_address": f"127.0.0.1:{port}",
        }
        | dict.fromkeys(switches, True),
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": node_type(4, 0),
            "plug_and_play": node_type(1, 1),
        },
    } | {f"{name}_commands": [] for name in commands}
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(config))
    env = env | {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": FAKE_HEAD_NODE_ID,
    }
    options = [
        "--num-cpus=4",
        '--resources={"plug_and_play": 1}',
        f"--autoscaling-config={tmp_path}/cluster.yaml",
    ]
    return head(tmp_path, *options, env=env, port=port)


def test_a_burst_scales_plug_and_play_alone_under_the_ray_services_own_config(run_copy, tmp_path):
    for stage in (
        "persona",
        "dual",
        "tagged",
        "rl_positive",
        "cyclegan",
    ):  # fewer replicas to start
        (run_copy / "stages" / f"{stage}.json").unlink()
    config, port = yaml.safe_load(load("rayservice")["spec"]["serveConfigV2"]), free_port()
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    config["proxy_location"] = "HeadOnly"  # the nodes share this machine's ports
    quick = {"max_replicas": 2, "upscale_delay_s": 1, "downscale_delay_s": 5}
    config["applications"][0]["args"]["deployments"]["plug_and_play"] |= quick
    del config["applications"][0]["args"]["deployments"]["chat"]  # this cluster has no such nodes
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))

    with autoscaling_cluster(
        tmp_path, {"SENTI_RAY_RUN": str(run_copy), "SENTI_RAY_API_KEY": "key"}
    ) as ray:

        def application():
            return ray.get("/api/serve/applications/")["applications"]["senti-ray"]

        def sizes():
            deployments = application()["deployments"]
            running = (
                sum(replica["state"] == "RUNNING" for replica in deployments[name]["replicas"])
                for name in ("base", "plug_and_play")
            )
            return (*running, len(ray.nodes()))

        with started(
            BIN / "serve", "deploy", tmp_path / "serve.yaml", "-a", ray.dashboard, env=ray.env
        ) as deploy:
            deploy.succeeds()
        wait_for(lambda: application()["status"] in ("RUNNING", "DEPLOY_FAILED"), 300, every=1)
        assert sizes() == (1, 1, 1), application()["message"]

        enough = threading.Event()

        def ask(_):
            body = {"text": "How was the zoo today?", "sentiment": 0, "method": "plug_and_play"}
            statuses = []
            with httpx.Client(
                headers={"Authorization": "Bearer key"}, trust_env=False, timeout=90
            ) as http:
                while not enough.is_set() and len(statuses) < 5000:
                    statuses.append(
                        http.post(f"http://127.0.0.1:{port}/v1/reply", json=body).status_code
                    )
            return statuses

        with ThreadPoolExecutor(24) as pool:
            clients = pool.map(ask, range(24))
            try:
                wait_for(lambda: sizes() == (1, 2, 2), 300, every=1)
            finally:
                enough.set()
        assert {status for statuses in clients for status in statuses} == {200}
        wait_for(lambda: sizes() == (1, 1, 1), 300, every=1)


def test_the_manuals_redeploy_puts_a_newly_trained_model_into_service(tmp_path):
    run, port, asked = tmp_path / "run", free_port(), {"text": "How was the zoo?", "temperature": 0}
    manual = (Path(__file__).parents[2] / "docs" / "serving.md").read_text()
    config = yaml.safe_load(manual.rpartition("```yaml")[2].partition("```")[0])
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    (application,) = config["applications"]
    application["args"]["run"] = str(run)

    def served():
        with suppress(httpx.TransportError):
            url, key = f"http://127.0.0.1:{port}/v1/reply", {"Authorization": "Bearer key"}
            answer = httpx.post(url, json=asked, headers=key, trust_env=False, timeout=60)
            return answer.is_success and answer.json()["text"]

    replies = set()
    with head(tmp_path, "--num-cpus=2", env={"SENTI_RAY_API_KEY": "key"}) as ray:
        for release, steps in enumerate([2, 200]):
            changes = settings(base__steps=steps)
            cli("train", run, "--no-ray", "--methods=base", *changes).succeeded()
            application["runtime_env"]["env_vars"]["RELEASE"] = str(release)
            (path := tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
            with started(BIN / "serve", "deploy", path, "-a", ray.dashboard, env=ray.env) as deploy:
                deploy.succeeds()
            replies.add(expected := Bot.load(run).reply(**asked).text)
            wait_for(lambda: served() == expected, 300, every=1)
    assert len(replies) == 2
