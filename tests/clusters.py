"""An S3 server for tests, on loopback."""

import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from running import free_port, started, wait_for

BIN = Path(sys.executable).parent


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
