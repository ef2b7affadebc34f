"""Start the pods of the files in cluster/ as processes on loopback, as a user other than root."""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import yaml
from clusters import BIN
from manifests import ROOT, command_line, pods
from running import free_port, started, wait_for

from senti_ray.runtime.session import quiet_environment

TESTS = Path(__file__).parent
_START_WORKER = shlex.join([sys.executable, str(TESTS / "worker_node.py")])
# So that several nodes can share two cores.
_CROWDED = {
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "PASSIVE",
    "RAY_enable_worker_prestart": "0",
    "RAY_worker_niceness": "0",  # or the tests' own clients starve the replicas
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
}


def can_run(prefix):
    return (
        sys.platform == "linux"
        and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    )


def _not_as_root():
    prefix = ["unshare", "--map-user=nobody", "--map-group=65534"]
    return prefix if os.getuid() == 0 and can_run(prefix) else []


def _folder():
    """Ray's socket paths must be short."""
    return tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)


def _container(program, pod, options, env, home):
    """A pod's command, and its variables with those that keep it on this machine."""
    quiet = {k: v for k, v in quiet_environment(Path(home)).items() if "AUTH" not in k}
    here = {
        "PATH": f"{BIN}:/usr/bin:/bin",
        "PYTHONPATH": str(ROOT),
        "PYTHONUNBUFFERED": "1",
        "RAY_TMPDIR": home,
        # Across nodes, torch asks the DNS server for the name of the address it connects to.
        "RES_OPTIONS": "attempts:0",
    }
    line = command_line(pod.options | {"object-store-memory": 100_000_000} | options)
    return ["bash", "-c", f"exec {program} {line}"], pod.env | quiet | here | _CROWDED | env


@contextmanager
def _running(program, pod, options, env, under=()):
    with _folder() as home:
        command, variables = _container(program, pod, options, env, home)
        only = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        with started(*under, *_not_as_root(), *only, *command, cwd=home) as process:
            yield process


@dataclass
class Cluster:
    manifest: str
    env: dict  # what every pod has besides the manifest's
    address: str
    dashboard: str
    http: httpx.Client

    @property
    def token(self):
        return pods(self.manifest)["head"].env["RAY_AUTH_TOKEN"]

    @property
    def client(self):
        """The variables of a user's shell."""
        return {"RAY_API_SERVER_ADDRESS": self.dashboard, "RAY_AUTH_TOKEN": self.token}

    def request(self, method, path):
        token = {"Authorization": f"Bearer {self.token}"}
        return self.http.request(method, self.dashboard + path, headers=token).raise_for_status()

    def get(self, path):
        return self.request("GET", path).json()

    def nodes(self):
        listed = self.get("/api/v0/nodes")["data"]["result"]["result"]
        return [node for node in listed if node["state"] == "ALIVE"]

    @contextmanager
    def worker(self, group, options, under=()):
        pod, options = pods(self.manifest)[group], {"address": self.address} | options
        with _running(_START_WORKER, pod, options, self.env, under) as node:
            node.says("joined")
            wait_for(lambda: len(self.nodes()) == 2, every=1)
            yield


@contextmanager
def head(manifest, options, env, port=None):
    """The head of one of the files in cluster/, with a few `options` and variables changed."""
    port, dashboard = port or free_port(), free_port()
    ports = {
        "node-ip-address": "127.0.0.1",
        "port": port,
        "dashboard-port": dashboard,
        "dashboard-agent-listen-port": free_port(),
        "dashboard-agent-grpc-port": free_port(),
        "metrics-export-port": free_port(),
        "runtime-env-agent-port": free_port(),
        "ray-client-server-port": free_port(),
        "min-worker-port": 0,
        "max-worker-port": 0,
    }
    address = f"127.0.0.1:{port}"
    env = env | {"RAY_ADDRESS": address}
    with _running("ray start", pods(manifest)["head"], ports | options, env) as node:
        node.says("Ray runtime started")
        try:
            with httpx.Client(
                trust_env=False, timeout=180, headers={"Connection": "close"}
            ) as http:
                yield Cluster(manifest, env, address, f"http://127.0.0.1:{dashboard}", http)
        finally:
            print(node.output()[-3000:])  # pytest shows it if the test fails


def _autoscaler_config(manifest, address, env, folder):
    def node_type(name, pod):
        own = env | {"RAY_ADDRESS": address, "RAY_NODE_TYPE_NAME": name}
        command, variables = _container(_START_WORKER, pod, {"address": address}, own, folder)
        return {
            "resources": pod.resources,
            "node_config": {"command": command, "env": variables},
            "min_workers": pod.group.get("minReplicas", 0),
            "max_workers": pod.group.get("maxReplicas", 0),
        }

    types = {name: node_type(name, pod) for name, pod in pods(manifest).items()}
    commands = "initialization setup head_setup worker_setup head_start_ray worker_start_ray"
    return {
        "cluster_name": "test",
        "max_workers": sum(kind["max_workers"] for kind in types.values()),
        "idle_timeout_minutes": 0.1,
        "provider": {
            "type": "external",
            "module": "pod_provider.PodProvider",
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "head_node_type": "head",
        "available_node_types": types,
    } | {f"{name}_commands": [] for name in commands.split()}


@contextmanager
def autoscaled(manifest, env):
    """A head, whose workers Ray's autoscaler starts and stops. KubeRay runs the same one."""
    port = free_port()
    with _folder() as folder:
        config = _autoscaler_config(manifest, f"127.0.0.1:{port}", env, folder)
        (path := Path(folder, "cluster.yaml")).write_text(yaml.safe_dump(config))
        autoscaler = {
            "PYTHONPATH": f"{ROOT}:{TESTS}",
            "RAY_enable_autoscaler_v2": "1",
            "RAY_CLOUD_INSTANCE_ID": "head",
            "RAY_NODE_TYPE_NAME": "head",
            "AUTOSCALER_UPDATE_INTERVAL_S": "3",
        }
        options = {"no-monitor": False, "autoscaling-config": path}
        with head(manifest, options, env | autoscaler, port) as cluster:
            yield cluster
