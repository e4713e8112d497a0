"""perfbpf serve: its metrics against known loads, its bounds, and clients that misbehave."""

import http.client
import os
import random
import re
import resource
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from pytest import approx

from harness import servers
from harness.cgroups import cgroup
from harness.containers import pod_container, with_state, write_json
from harness.loads import closed_loop, connect, http_get
from harness.paths import PERFBPF
from harness.processes import NEW_PID_NAMESPACE, TIMEOUT_S, batch, read_line, run, spawn, wait_until
from harness.truth import cpu_s

FRESH_S = 0.3
MAX_SERVICES, MAX_CLIENTS = 1000, 64
# If the tests run in a unit or a container, every service would otherwise have its name.
OWN_CGROUP_ROOT = ("unshare", "--cgroup")

# Forks a child for each line, under the name that the line spells in hex. They end with the input.
NAMER = """
import os, sys
held, holder = os.pipe()
for line in sys.stdin:
    named, naming = os.pipe()
    if not os.fork():
        os.close(holder)
        with open("/proc/self/comm", "wb") as comm:
            comm.write(bytes.fromhex(line))
        os.close(naming)
        os.read(held, 1)
        os._exit(0)
    os.close(naming)
    os.read(named, 1)
    os.close(named)
    print(flush=True)
os.close(holder)
os.execvp("sleep", ["sleep", "60"])
"""


class Serving:
    def __init__(self, process):
        self.process = process
        line = read_line(process.stderr)
        found = re.fullmatch(r"perfbpf: serving http://\[?(.+?)\]?:(\d+)/metrics\n", line)
        assert found, line
        self.address = (found[1], int(found[2]))

    def ask(self, path, method="GET"):
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT_S)
        connection.request(method, path)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def scrape(self):
        """Samples by their name and labels, without the prefix. promtool has passed them."""
        time.sleep(FRESH_S)
        status, text = self.ask("/metrics")
        assert status == 200
        run("promtool", "check", "metrics", input=text, stdin=None)
        rows = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
        samples = {name.removeprefix("perfbpf_"): float(value) for name, value in rows}
        assert len(samples) == len(rows)
        return samples


@contextmanager
def serving(*options, before=OWN_CGROUP_ROOT):
    with spawn(*before, PERFBPF, "serve", *options, stderr=subprocess.PIPE) as process:
        yield Serving(process)


def services_in(samples):
    found = (re.fullmatch(r'cpu_seconds_total\{service="(.*)"\}', name) for name in samples)
    return {each[1] for each in found if each}


def of(samples, name, service="server", **labels):
    more = "".join(f',{key}="{value}"' for key, value in labels.items())
    return samples[f'{name}{{service="{service}"{more}}}']


def test_metrics_agree_with_the_client_and_the_kernel():
    with servers.known("loop") as server, ExitStack() as stack:
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (50, 50))
        serve = stack.enter_context(serving("-p", server.pid, "--listen", ":0"))
        before_s = cpu_s(server.pid)
        closed_loop(server.address, b"compute 1000\n", each=200)
        first = serve.scrape()
        load = closed_loop(server.address, b"sleep 11000\n", each=40)
        second = serve.scrape()

        assert of(first, "requests_total") == 200
        assert of(second, "requests_total") == of(second, "request_duration_seconds_count") == 240
        assert of(second, "cpu_seconds_total") == approx(cpu_s(server.pid) - before_s, rel=0.05)
        grown = {name: second[name] - first[name] for name in first if name in second}
        assert all(grown[name] >= 0 for name in grown if re.search("_total|_duration", name))
        assert of(grown, "request_duration_seconds_bucket", le="0.01") == 0
        assert 0.44 <= of(grown, "request_duration_seconds_sum") <= sum(load.times_ms) / 1000 * 1.2
        assert of(grown, "blocked_seconds_total", reason="sleep") >= 0.4
        assert of(second, "cpu_cores") == len(os.sched_getaffinity(server.pid))
        pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
        assert of(second, "resident_memory_bytes") == approx(
            pages * resource.getpagesize(), rel=0.5
        )
        assert of(second, "budget_limit", budget="fds") == 50
        assert of(second, "budget_used", budget="fds") == approx(
            len(os.listdir(f"/proc/{server.pid}/fd")), abs=1
        )
        assert second["self_cpu_seconds_total"] > 0 and second['lost_total{kind="events"}'] >= 0

        os.kill(server.pid, signal.SIGKILL)
        assert serve.process.wait(TIMEOUT_S) == 0
        assert b"the target is gone" in serve.process.stderr.read()


def test_names_stay_text_are_bounded_and_go_away():
    hostile = {
        b'a"} 1\nx{b="': r"a\"} 1\\x0ax{b=\"",
        b"back\\": "back\\\\",
        b"\x1b[2J": r"\\x1b[2J",
        b"bad\xff": "bad\ufffd",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with spawn(sys.executable, "-Sc", NAMER, **pipes) as namer:

        def start(names):
            for name in names:
                namer.stdin.write(name.hex().encode() + b"\n")
                assert read_line(namer.stdout) == "\n"

        start(hostile)
        with serving("-p", namer.pid, "--listen", ":0", "--grace", "500ms") as serve:
            assert services_in(serve.scrape()) > set(hostile.values())
            start(b"name-%d" % number for number in range(MAX_SERVICES + 10))
            crowd = services_in(serve.scrape())
            assert len(crowd) == MAX_SERVICES + 1 and "other" in crowd
            namer.stdin.close()
            wait_until(lambda: services_in(serve.scrape()) == {"sleep"}, "dead series to go")


def test_containers_that_start_together_get_their_names(tmp_path):
    with cgroup() as node, ExitStack() as stack:
        options = "--cgroup", node.folder, "--listen", ":0"
        serve = stack.enter_context(serving(*options, before=with_state(tmp_path)))
        expected = set()
        for pod in "web", "db", "cache":
            for name in None, "app":
                id = secrets.token_hex(32)
                pod_container(tmp_path, id, "prod", pod, name)
                node.child(f"pod-{pod}/{id}").add(stack.enter_context(batch()).pid)
            expected.add(f'{pod}/app",namespace="prod",pod="{pod}",container="app')
            assert services_in(serve.scrape()) == expected


def test_a_container_whose_state_is_written_late_gets_its_name(tmp_path):
    with cgroup() as node, batch() as job:
        plain = node.child("plain")
        plain.add(job.pid)
        with serving("-p", job.pid, "--listen", ":0", before=with_state(tmp_path)) as serve:
            state = {"cgroup_paths": {"": str(plain.folder)}}
            write_json(tmp_path / "run/runc/late/state.json", state)
            wait_until(lambda: "late" in services_in(serve.scrape()), "the container's name")


def test_a_unit_is_one_service_with_its_present_quota():
    with cgroup("cpu", f"perfbpf-test-{os.getpid()}.service") as unit, batch() as a, batch() as b:
        unit.set_quota(0.5)
        unit.add(a.pid)
        unit.add(b.pid)
        with serving("-p", f"{a.pid},{b.pid}", "--listen", ":0", before=()) as serve:
            samples = serve.scrape()
            (name,) = services_in(samples)
            assert name != "batch" and of(samples, "cpu_cores", name) == 0.5
            unit.set_quota(0.25)
            wait_until(lambda: of(serve.scrape(), "cpu_cores", name) == 0.25, "the new quota")


def test_stalled_and_garbage_clients_hold_up_no_one():
    with batch() as job, serving("-p", job.pid, "--listen", ":0") as serve, ExitStack() as stack:
        descriptors = Path(f"/proc/{serve.process.pid}/fd")
        at_rest = len(os.listdir(descriptors))
        generator = random.Random(1)
        for start in b"", b"\0\r\n\r\n", b"GET /", b"GET / HTTP/9.9\r\n", http_get("/metrics"):
            with connect(serve.address) as garbage, suppress(ConnectionError):
                garbage.sendall(start + generator.randbytes(100_000))
        for number in range(3 * MAX_CLIENTS):
            stalled = stack.enter_context(connect(serve.address))
            stalled.sendall(b"GET /metrics HTTP/1.1\r\nHo" if number % 2 else b"")
        deaf = stack.enter_context(connect(serve.address))
        deaf.sendall(http_get("/metrics") * 500)

        assert services_in(serve.scrape()) == {"batch"}
        stalled.setblocking(False)
        with pytest.raises(BlockingIOError):  # so the answer did not wait for a timeout
            stalled.recv(1)
        wait_until(lambda: len(os.listdir(descriptors)) <= at_rest + MAX_CLIENTS, "the limit")
        assert serve.ask("/nothing")[0] == 404
        assert serve.ask("/metrics", "POST")[0] == 405
        serve.process.terminate()
        assert serve.process.wait(TIMEOUT_S) == 0
        assert serve.process.stderr.read() == b""


def test_head_has_no_body_and_a_client_that_closed_its_side_gets_every_answer():
    with batch() as job, serving("-p", job.pid, "--listen", ":0") as serve:
        with connect(serve.address) as client:
            client.sendall(b"HEAD / HTTP/1.1\r\nHost: test\r\n\r\n" + http_get("/"))
            client.shutdown(socket.SHUT_WR)
            head, get, body = client.makefile("rb").read().split(b"\r\n\r\n")
    for headers in head, get:
        assert headers.startswith(b"HTTP/1.1 200 OK\r\n")
        assert b"Content-Length: %d" % len(body) in headers.split(b"\r\n")


@pytest.mark.parametrize(
    "start",
    [b"GET /", b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"],
    ids=["path", "chunk"],
)
def test_a_line_without_an_end_is_cut_off(start):
    with batch() as job, serving("-p", job.pid, "--listen", ":0") as serve:
        with connect(serve.address) as client, pytest.raises(ConnectionError):
            client.sendall(start + b"0" * (64 << 20))
        assert serve.ask("/metrics")[0] == 200


def test_counters_go_on_when_the_collector_is_restarted(loopback_only):
    def answer_on(ports):
        for port in ports:
            with socket.create_server((servers.HOST, port)) as listener:
                with connect(listener.getsockname()) as client, listener.accept()[0] as served:
                    for source, sink in (client, served), (served, client):
                        source.send(b"x")
                        sink.recv(1)

    def programs():
        text = run("sh", "-c", f"cat /proc/{serve.process.pid}/fdinfo/*", check=False).stdout
        return set(re.findall(r"^prog_id:.*", text, re.M))

    with serving("-p", os.getpid(), "--no-children", "--listen", ":0") as serve:
        first = programs()
        answer_on(range(10_000, 13_500))
        wait_until(lambda: time.sleep(0.2) or programs().isdisjoint(first), "a new collector")
        answer_on(range(14_000, 15_000))
        samples = serve.scrape()
    own_name = Path("/proc/self/comm").read_text().strip()
    assert of(samples, "requests_total", own_name) == approx(4500, rel=0.02)
    assert samples['lost_total{kind="connections"}'] == 0


def test_the_defaults_are_every_process_and_loopback(loopback_only):
    beside = [*NEW_PID_NAMESPACE, "--cgroup", "sh", "-c", 'sleep 60 & exec "$@"', "sh"]
    with serving(before=beside) as serve:
        assert serve.address == ("127.0.0.1", 9477)
        assert "sleep" in services_in(serve.scrape())
        with pytest.raises(ConnectionRefusedError):
            connect(("127.0.0.2", 9477))


def test_ipv6(loopback_only):
    with batch() as job, serving("-p", job.pid, "--listen", "[::1]:0") as serve:
        assert serve.address[0] == "::1" and serve.ask("/metrics")[0] == 200


def test_a_port_in_use_and_bad_options_are_refused():
    with socket.create_server((servers.HOST, 0)) as taken, batch() as job:
        for options, words in (
            (["--listen", f":{taken.getsockname()[1]}"], "already in use"),
            (["--listen", "9477"], "not a numeric address and a port"),
            (["--grace", "0"], "not a duration"),
            (["--", "true"], "starts no program"),
        ):
            result = run(PERFBPF, "serve", "-p", job.pid, *options, check=False)
            assert result.returncode == 2 and words in result.stderr
