"""Ordinary programs, and servers under a light load, have nothing to fix."""

import pytest

from harness import servers
from harness.loads import Clients, http_get
from harness.processes import run
from harness.profiler import profile_of, profiling

FAST = ("-F", 499)
HEADERS = "/usr/include/linux/*.h"
COMMANDS = [
    f"cat {HEADERS} | gzip",
    f"cat {HEADERS} | xz -1",
    f"sed s/int/long/g {HEADERS}",
    "perl -e '$sum += $_ * $_ for 1 .. 3e6'",
    "find /usr/include /usr/share/doc -name core",
    "ls -lR /usr/include /usr/share/doc",
    "tar cf - /usr/include/linux | sha256sum",
    "for i in $(seq 200); do /bin/true; done",
]
SERVERS = {
    "redis": (servers.redis, b"SET a b\r\n", b"\r\n"),
    "memcached": (servers.memcached, b"get a\r\n", b"END\r\n"),
    "nginx": (servers.nginx, http_get(), b"ok\n"),
    "go": (servers.go, http_get(), b"ok\n"),
}


def alarms(profile):
    """A crowded machine rightly starves a program."""
    return [finding for finding in profile["findings"] if finding["id"] != "starvation"]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_ordinary_command(command):
    script = f"({command}) > /dev/null"
    run("sh", "-c", script)  # so that its files are in memory
    assert alarms(profile_of(*FAST, "--", "sh", "-c", script)) == []


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_with_little_to_do(name):
    start, request, reply_end = SERVERS[name]
    with start() as server, Clients(server.address, 4) as connected:
        connected.run(request, 20, reply_end)
        with profiling(server.pid, *FAST) as profile:
            connected.run_thinking(request, 60, 10, reply_end)
    assert profile["requests"]["count"] == 240
    assert alarms(profile) == []
