"""`ray start` for a worker node. Ray's own will only add one that listens beyond loopback."""

import json
import os
import signal
import sys

import psutil
from ray._common.network_utils import find_free_port
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray.scripts.scripts import start

AGENTS = ("dashboard_agent_listen", "metrics_agent", "metrics_export", "runtime_env_agent")

if __name__ == "__main__":
    parent = psutil.Process().parent()
    given = start.make_context("start", sys.argv[1:]).params
    parameters = RayParams(
        gcs_address=given["address"],
        resources=json.loads(given["resources"]),
        **{name: given[name] for name in ("num_cpus", "num_gpus", "memory", "object_store_memory")},
        # Two nodes that start at once would choose the same names.
        raylet_socket_name=f"{os.environ['RAY_TMPDIR']}/raylet",
        plasma_store_socket_name=f"{os.environ['RAY_TMPDIR']}/store",
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        # Left to choose, the agents must report their ports sooner than a busy machine lets them.
        **{f"{name}_port": find_free_port() for name in AGENTS},
        include_log_monitor=False,
    )
    node = Node(parameters, head=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    print("joined", flush=True)
    parent.wait()  # a head that stops does not stop the workers that its autoscaler started
