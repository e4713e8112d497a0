"""Running perfbpf serve, for the tests of its full profiles."""

import http.client
import re
import signal
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from .paths import PERFBPF
from .processes import TIMEOUT_S, read_line, spawn
from .servers import HOST, Server


@dataclass
class Serve(Server):
    stderr: BinaryIO = None


@contextmanager
def serving(*options, command=(PERFBPF,)):
    words = (*command, "serve", "--listen", f"{HOST}:0", *options)
    with spawn(*words, stop=signal.SIGTERM, stderr=subprocess.PIPE) as process:
        line = read_line(process.stderr)
        address = re.search(r"serving http://\S+:(\d+)/", line)
        assert address, line
        yield Serve(process.pid, int(address[1]), stderr=process.stderr)


def fetch(server, path, headers=None):
    """The status and the body."""
    with closing(http.client.HTTPConnection(*server.address, timeout=TIMEOUT_S)) as connection:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def sample(server, series):
    status, body = fetch(server, "/metrics")
    assert status == 200, body
    return float(re.search(rf"^{re.escape(series)} (\S+)$", body.decode(), re.M)[1])
