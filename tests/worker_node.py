"""A worker node on this machine. `ray start` will only add one that listens beyond loopback."""

import signal
import sys
import threading

from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    parameters = RayParams(
        gcs_address=sys.argv[1],
        num_cpus=1,
        object_store_memory=100_000_000,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
        include_log_monitor=False,
    )
    node = Node(parameters, head=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    print("joined", flush=True)
    threading.Event().wait()
