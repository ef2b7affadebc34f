"""Stands in for Kubernetes under Ray's autoscaler: a pod is a process with its group's command."""

import subprocess
import tempfile
import uuid

from ray.autoscaler import tags as ray_tags
from ray.autoscaler.node_provider import NodeProvider


class PodProvider(NodeProvider):
    def __init__(self, provider_config, cluster_name):
        super().__init__(provider_config, cluster_name)
        head = {
            ray_tags.TAG_RAY_NODE_KIND: ray_tags.NODE_KIND_HEAD,
            ray_tags.TAG_RAY_USER_NODE_TYPE: "head",
        }
        self._tags, self._workers = {"head": head}, {}

    def non_terminated_nodes(self, tag_filters):
        return ["head", *(name for name, pod in self._workers.copy().items() if pod.poll() is None)]

    def is_running(self, node_id):
        return True

    def node_tags(self, node_id):
        return self._tags[node_id]

    def create_node(self, node_config, tags, count):
        for _ in range(count):
            name = uuid.uuid4().hex
            folder = tempfile.mkdtemp(dir=node_config["env"]["RAY_TMPDIR"])
            env = node_config["env"] | {"RAY_CLOUD_INSTANCE_ID": name, "RAY_TMPDIR": folder}
            self._tags[name] = tags
            self._workers[name] = subprocess.Popen(node_config["command"], env=env, cwd=folder)

    def terminate_node(self, node_id):
        self._workers[node_id].terminate()
