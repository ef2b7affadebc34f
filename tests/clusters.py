"""Ray clusters and an S3 server for tests, all on loopback."""

import socket
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from running import free_port, started, wait_for

from senti_ray.runtime.session import quiet_environment

BIN = Path(sys.executable).parent
NODE = ["--block", "--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def s3_server(bucket="runs"):
    """Yields the variables that point a client at it, and its process."""
    port = free_port()
    with started(BIN / "moto_server", "-H", "127.0.0.1", "-p", port) as server:
        wait_for(lambda: is_listening(port))
        httpx.put(f"http://127.0.0.1:{port}/{bucket}", trust_env=False).raise_for_status()
        yield (
            {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "test",
                "AWS_SECRET_ACCESS_KEY": "test",
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            },
            server,
        )


@dataclass
class Head:
    env: dict  # for a process that joins the cluster
    dashboard: str

    def get(self, path):
        token = {"Authorization": f"Bearer {self.env['RAY_AUTH_TOKEN']}"}
        answer = httpx.get(self.dashboard + path, headers=token, trust_env=False, timeout=60)
        return answer.raise_for_status().json()

    def nodes(self):
        listed = self.get("/api/v0/nodes")["data"]["result"]["result"]
        return [node for node in listed if node["state"] == "ALIVE"]


@contextmanager
def head(home, *options, env=None, port=None):
    port, dashboard = port or free_port(), free_port()
    quiet = quiet_environment(home) | {"PYTHONUNBUFFERED": "1", "XDG_DATA_HOME": str(home / "data")}
    env = (
        quiet
        | {"PATH": f"{BIN}:/usr/bin:/bin", "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5"}
        | (env or {})
    )
    # Across nodes, torch asks the DNS server for the name of the address it connects to.
    env["RES_OPTIONS"] = "attempts:0"
    ports = [
        f"--port={port}",
        f"--dashboard-port={dashboard}",
        f"--dashboard-agent-listen-port={free_port()}",
        f"--ray-client-server-port={free_port()}",
        "--min-worker-port=0",
        "--max-worker-port=0",
    ]
    with started(BIN / "ray", "start", "--head", *NODE, *ports, *options, env=env) as node:
        node.says("Ray runtime started")
        try:
            yield Head(env | {"RAY_ADDRESS": f"127.0.0.1:{port}"}, f"http://127.0.0.1:{dashboard}")
        finally:
            print(node.output()[-3000:])  # pytest shows it if the test fails
