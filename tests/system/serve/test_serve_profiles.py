"""serve under /debug/pprof/, on a program with a known hot function, lock and allocation site."""

import ctypes
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import users
from harness.on_demand import fetch, sample, serving
from harness.paths import workload
from harness.processes import run, spawn, wait_until
from harness.servers import tcp_table
from harness.truth import descendants

COLLECTIONS = "perfbpf_profile_collections_total"
WAITING = "perfbpf_profile_clients"
SILENCE_S = 10  # after which serve drops a client
PIDFD_GETFD = 438


@pytest.fixture(scope="module")
def served():
    with spawn(workload("steady"), 120) as target, serving("-p", target.pid) as server:
        yield server


def pprof(source, folder, *options):
    env = {**os.environ, "PPROF_TMPDIR": str(folder)}
    return run("go", "tool", "pprof", "-symbolize=none", "-top", *options, source, env=env).stdout


def top_function(text):
    return re.search(r"cum%\n(?: *\S+){5} +(\S+)", text)[1]


def duration_s(text):
    number, unit = re.search(r"Duration: ([\d.]+)(m?s)", text).groups()
    return float(number) / (1000 if unit == "ms" else 1)


def children(server):
    return set(descendants(server.pid)) - {server.pid}


def ask(server, path):
    connection = socket.create_connection(server.address, timeout=30)
    connection.sendall(f"GET /debug/pprof/{path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
    return connection


def collecting_child(server):
    """Once it has attached its hooks. Before that, it loads and closes programs on trial."""

    def attached():
        return [pid for pid in children(server) if "anon_inode:bpf_link" in open_files(pid)]

    wait_until(attached, "a collection")
    return attached()[0]


def open_files(pid):
    return run("find", f"/proc/{pid}/fd", "-type", "l", "-printf", "%l\n", check=False).stdout


def test_go_tool_pprof_fetches_a_profile_with_the_hot_function_on_top(served, tmp_path):
    text = pprof(served.url("/debug/pprof/profile?seconds=1"), tmp_path)
    assert "Type: cpu" in text and top_function(text) == "crunching"
    assert 0.9 < duration_s(text) < 4


def test_overlapping_requests_share_one_collection_and_none_waits_for_a_longer_one(
    served, tmp_path
):
    before = sample(served, COLLECTIONS)
    paths = ["profile?seconds=2", "block?seconds=2", "allocs?seconds=2", "heap?seconds=2&gc=1"]
    with ask(served, "profile?seconds=120"), ThreadPoolExecutor(len(paths)) as pool:
        started = time.monotonic()
        answers = list(pool.map(lambda path: fetch(served, f"/debug/pprof/{path}"), paths))
        waited_s = time.monotonic() - started
    wait_until(lambda: not children(served), "the abandoned collection to end")
    # One for all five, and one that took over for the long request.
    assert sample(served, COLLECTIONS) == before + 2

    texts = []
    for status, body in answers:
        assert status == 200, body
        (tmp_path / "answer").write_bytes(body)
        texts.append(pprof(tmp_path / "answer", tmp_path))
    cpu, block, allocs, heap = texts
    (shared_s,) = {duration_s(text) for text in texts}
    assert 2 <= shared_s < min(waited_s, 10)
    assert top_function(cpu) == "crunching"
    assert "Type: offcpu" in block and "queueing" in block
    assert "Type: alloc_space" in allocs and "allocating" in allocs and heap == allocs


@pytest.mark.parametrize(
    "query", ["seconds=0", "seconds=121", "seconds=-1", "seconds", "debug=1", "cumulative=2"]
)
def test_a_bad_query_is_refused_with_its_cause(served, query):
    status, body = fetch(served, f"/debug/pprof/profile?{query}")
    assert status == 400 and query.split("=")[0].encode() in body


def test_an_unknown_profile_names_the_known_ones(served):
    status, body = fetch(served, "/debug/pprof/goroutine")
    assert status == 404 and b"block" in body


def test_waiting_clients_are_bounded_and_learn_why_a_collection_failed(served):
    with ExitStack() as stack:
        waiting = [stack.enter_context(ask(served, "profile?seconds=60")) for _ in range(16)]
        wait_until(lambda: sample(served, WAITING) == 16, "all to wait")
        assert fetch(served, "/debug/pprof/block")[0] == 503
        child = collecting_child(served)
        sockets = set(re.findall(r"socket:\S+", open_files(served.pid)))
        assert sockets and not sockets & set(open_files(child).split())
        os.kill(child, signal.SIGKILL)
        for connection in waiting:
            assert connection.recv(12) == b"HTTP/1.1 500"
        answer = b""
        while b"signal 9" not in answer:
            more = waiting[0].recv(4096)
            assert more, answer
            answer += more


def fill_other_end(server, connection):
    """Leaves the server's socket as the last of many unread answers would."""
    ends = [f"0100007F:{port:04X}" for port in (server.port, connection.getsockname()[1])]
    (name,) = [f"socket:[{row[9]}]" for row in tcp_table() if row[1:3] == ends]
    (fd,) = [fd for fd in Path(f"/proc/{server.pid}/fd").iterdir() if fd.resolve().name == name]
    pidfd = os.pidfd_open(server.pid)
    copy = ctypes.CDLL(None).syscall(PIDFD_GETFD, pidfd, int(fd.name), 0)
    os.close(pidfd)
    with socket.socket(fileno=copy) as theirs:
        theirs.send(bytes(1 << 20))
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)


def test_a_client_that_reads_no_100_continue_can_wait_past_the_timeout():
    headers = b"Host: test\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n"
    with spawn("sleep", 600) as target, serving("-p", target.pid) as server:
        with socket.socket() as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(server.address)
            assert fetch(server, "/")[0] == 200
            fill_other_end(server, connection)
            for part in (b"GET /debug/pprof/profile?seconds=30 HTTP/1.1\r\n" + headers, b"!"):
                connection.sendall(part)
                assert fetch(server, "/")[0] == 200
            time.sleep(SILENCE_S + 1)
            assert sample(server, WAITING) == 1
        wait_until(lambda: sample(server, WAITING) == 0, "the client to be forgotten")


def is_gone(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("source", ["ambient", "file"])
def test_a_collection_has_the_capabilities_of_serve_and_dies_with_it(source, public_dir, perfbpf):
    if source == "file":
        command = [*users.as_user(), users.with_file_capabilities(public_dir, *users.LEAST)]
    else:
        run("cp", perfbpf, public_dir)
        command = [*users.as_user(*users.LEAST), public_dir / perfbpf.name]
    with spawn("sleep", 60) as target, serving("-p", target.pid, command=command) as server:
        with ask(server, "profile?seconds=120"):
            child = collecting_child(server)
            os.kill(server.pid, signal.SIGKILL)
            wait_until(lambda: is_gone(child), "the collection to die")
