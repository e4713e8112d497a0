"""`--container` and `-a` on containers that Docker and Podman run."""

import json
import subprocess

import pytest
from pytest import approx

from harness.processes import TIMEOUT_S, read_line, spawn
from node import eventually

REQUESTS = 5000
ENGINES = pytest.mark.parametrize("engine", ["docker", "podman"])
PORTS = {"docker": 7001, "podman": 7002}


@pytest.fixture(scope="module")
def ids(node):
    """A Redis of each engine, on the node's loopback, with half a core."""
    node.start("dockerd", "--bridge=none", "--iptables=false", "--ip6tables=false")
    eventually(lambda: not node.attempt("docker", "info").returncode, "Docker")
    node.run("sh", "-c", "podman save localhost/redis | docker load")
    found = {}
    for engine, port in PORTS.items():
        options = "--detach", "--network=host", "--cpus=0.5", f"--name={engine}-cache"
        found[engine] = node.run(engine, "run", *options, "localhost/redis", "--port", port).strip()
        await_redis(node, port)
    return found


def await_redis(node, port):
    eventually(lambda: "PONG" in node.attempt("redis-cli", "-p", port, "ping").stdout, "Redis")


def brief(node, *target):
    return json.loads(node.run("perfbpf", *target, "-d", "200ms", "--json"))


def pid_of(node, engine):
    return int(node.run(engine, "inspect", "--format={{.State.Pid}}", f"{engine}-cache"))


@ENGINES
def test_a_container_by_name_has_its_own_requests_and_quota(node, ids, engine):
    command = node.command("perfbpf", "--container", f"{engine}-cache", "-d", 0, "--json")
    with spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as perfbpf:
        assert read_line(perfbpf.stderr).startswith("perfbpf: profiling")
        for port in PORTS.values():
            node.run("redis-benchmark", "-p", port, "-n", REQUESTS, "-c", 4, "ping")
        node.interrupt(perfbpf)
        profile = json.loads(perfbpf.communicate(timeout=TIMEOUT_S)[0])
    assert [row["pid"] for row in profile["processes"]] == [pid_of(node, engine)]
    assert profile["requests"]["count"] == approx(REQUESTS, abs=10)
    assert profile["cpu"]["cores"] == 0.5
    assert [row["container"] for row in profile["groups"]] == [f"{engine}-cache"]


@ENGINES
def test_a_container_by_the_id_that_its_engine_lists_and_after_a_restart(node, ids, engine):
    node.run(engine, "restart", "-t", 1, f"{engine}-cache")
    await_redis(node, PORTS[engine])
    (short,) = node.run(engine, "ps", "--quiet").split()
    for name in short, ids[engine], f"{engine}-cache":
        profile = brief(node, "--container", name)
        assert profile["target"]["name"] == f"{engine}-cache"
        assert [row["pid"] for row in profile["processes"]] == [pid_of(node, engine)]


def test_the_machine_has_a_group_for_each_and_none_for_their_monitors(node, ids):
    groups = [row for row in brief(node, "-a")["groups"] if row["kind"] == "container"]
    assert {row["name"]: row["processes"] for row in groups} == {
        "docker-cache": 1,
        "podman-cache": 1,
    }
