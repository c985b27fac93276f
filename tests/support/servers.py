"""An S3 server on loopback, and a proxy that makes it misbehave."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY, SECRET = "raywd-test", "raywd-test-secret"
_INSTALLED = Path(__file__).parents[2] / ".tools" / "minio" / "bin"
MINIO = shutil.which("minio", path=f"{_INSTALLED}{os.pathsep}{os.environ['PATH']}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


@contextmanager
def s3_server(folder):
    """MinIO where it is installed, and moto's server otherwise. Yields the port."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    if MINIO:
        command = [MINIO, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder)]
    settings = {
        "ROOT_USER": KEY,
        "ROOT_PASSWORD": SECRET,
        "UPDATE": "off",
        "BROWSER": "off",
        "CALLHOME_ENABLE": "off",
    }
    environment = os.environ | {f"MINIO_{name}": value for name, value in settings.items()}

    def is_ready():
        with suppress(OSError):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", "/minio/health/cluster" if MINIO else "/")
            return connection.getresponse().status == 200

    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as server:
        try:
            wait_until(is_ready)
            yield port
        finally:
            server.kill()


class Proxy(ThreadingHTTPServer):
    """`fault(method, path, headers)` gives '503', 'throttle', 'cut', 'stall' or 'lose reply'."""

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port = upstream_port
        self.fault = lambda method, path, headers: None
        self.requests, self.faults = [], []
        self.closing = threading.Event()

    def handle_error(self, request, client_address):
        pass


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault(self.command, self.path, self.headers):
            self.server.faults.append(fault)
        status, headers, content = 503, [("Content-Length", "0")], b""
        if fault == "throttle":
            status, headers, content = 400, [], b"<Error><Code>ThrottlingException</Code></Error>"
        elif fault != "503":
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
            sent = {name: value for name, value in self.headers.items() if name != "Expect"}
            upstream.request(self.command, self.path, body, sent)
            reply = upstream.getresponse()
            status, headers, content = reply.status, reply.getheaders(), reply.read()
            upstream.close()
        self.server.requests.append((self.command, self.path, len(content)))
        self.close_connection = fault in ("cut", "stall", "lose reply")
        if fault == "lose reply":
            return
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        if "content-length" not in {name.lower() for name, _ in headers}:
            self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if self.close_connection else content)
        if fault == "stall":
            self.server.closing.wait(120)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass
