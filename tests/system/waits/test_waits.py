"""Each reason to wait: its object, its stack, its waker, and figures that match the kernel's."""

import statistics
import sys

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, connect, slow_disk
from harness.paths import workload
from harness.processes import CLIENT_CPU, SERVER_CPU, batch, spawn, wait_until
from harness.profiler import profile_of, profiling
from harness.stacks import marked_line
from harness.truth import descendants, settle, thread_ids
from harness.waits import ask, assert_stacks_pass, assert_sums, blocked, cause, only, seconds
from harness.waits import wait_in, waker_share

DURATIONS_US = [10_000] * 29 + [60_000]
BRIEF_TURNS = "import time\nwhile True: time.sleep(0.005)"


def profile_requests(file, requests, *options, then_slowly=False):
    """Returns the profile, and the account of each request.

    A quick disk can answer before the thread is off its CPU, which tests the count. `then_slowly`
    asks again of a slow one: the kernel's account has the wake-up as sleep, so times need that.
    """
    with servers.waiting(file) as server, connect(server.address) as connection:
        ask(connection, "nap")
        with profiling(server.pid, *options) as profile:
            accounts = [ask(connection, *request) for request in requests]
            if then_slowly:
                with slow_disk(file.parent):
                    accounts += [ask(connection, *request) for request in requests]
        (profile.feeder,) = descendants(server.pid)
    assert_sums(profile)
    return profile, accounts


@pytest.mark.parametrize(
    "verb, reason, syscall, function",
    [
        ("nap", "sleep", "clock_nanosleep", "napping"),
        ("child", "child", "wait4", "awaiting_child"),
        ("pipe", "pipe", "read", "reading_pipe"),
    ],
)
@pytest.mark.timed
def test_a_wait_has_its_reason_and_exact_figures(tmp_path, verb, reason, syscall, function):
    # A writer inside the target would take the request over, and its own wait would be the cause.
    options = ["--no-children"] if verb == "pipe" else []
    requests = [(verb, us) for us in DURATIONS_US]
    profile, accounts = profile_requests(tmp_path / "data", requests, *options)
    times_ms = [account.asleep_ms for account in accounts]
    wait = only(profile, function=function, reason=reason)
    assert (wait["idle"], wait["syscall"], wait["thread"]) == (False, syscall, "connection")
    assert wait["count"] == len(DURATIONS_US)
    assert wait["seconds"] * 1000 == approx(sum(times_ms), rel=0.05)
    assert wait["p50_ms"] == approx(statistics.median(times_ms), rel=0.2)
    assert wait["max_ms"] == approx(max(times_ms), rel=0.05)
    assert 0.75 * max(times_ms) <= wait["p99_ms"] <= wait["max_ms"]
    assert_stacks_pass(profile, wait, function, "serve_connection")


@pytest.mark.timed
def test_a_page_fault_names_the_line_that_touched_the_page(disk_dir):
    """Also while probes are placed, when a touch may sleep once more, for perfbpf's lock."""
    requests = [("evict",), ("touch",)] * 400
    profile, accounts = profile_requests(
        disk_dir / "data", requests, "--heap-budget", 5, then_slowly=True
    )
    touches = accounts[1::2]
    sleeps = [account.sleeps for account in touches if account.sleeps]
    assert len(sleeps) > 30, "the page was not read from a disk"
    wait = wait_in(profile, "touching_page")
    assert (wait["reason"], wait["idle"], wait["syscall"]) == ("page_fault", False, "")
    assert len(sleeps) - 1 <= wait["count"] <= sum(sleeps) + 1
    assert wait["seconds"] * 1000 == approx(sum(each.asleep_ms for each in touches), rel=0.15)
    assert 0 < wait["p50_ms"] <= wait["p99_ms"] <= wait["max_ms"]
    assert_stacks_pass(profile, wait, "touching_page", "serve_connection")


@pytest.mark.timed
def test_the_sleeps_inside_a_sync_are_one_wait_for_the_disk(disk_dir):
    profile, accounts = profile_requests(disk_dir / "data", [("sync",)] * 100, then_slowly=True)
    wait = only(profile, syscall="fdatasync")
    assert (wait["reason"], wait["idle"], wait["function"]) == ("disk", False, "syncing")
    assert wait["object"] == str(disk_dir / "data")
    assert wait["count"] == approx(sum(account.sleeps for account in accounts), rel=0.02)
    assert wait["seconds"] * 1000 == approx(sum(each.asleep_ms for each in accounts), rel=0.15)
    assert_stacks_pass(profile, wait, "syncing", "serve_connection")


@pytest.mark.timed
def test_a_sleep_is_ended_by_the_timer_and_the_verdict_names_its_line(tmp_path):
    profile, _ = profile_requests(tmp_path / "data", [("nap", 10_000)] * 30)
    wait, line = wait_in(profile, "napping"), marked_line("waits.c", "nap")
    assert wait["file"].endswith("waits.c") and wait["line"] == line
    assert waker_share(wait, lambda row: (row["name"], row["pid"]) == ("timer interrupt", 0)) > 0.9
    assert profile["verdict"]["kind"] == "blocked"
    for text in profile["verdict"]["text"], profile.stdout:
        assert "napping" in text and f"waits.c:{line}" in text


@pytest.mark.parametrize("in_target", [True, False])
def test_a_waker_in_another_process_is_named(tmp_path, in_target):
    options = [] if in_target else ["--no-children"]
    profile, _ = profile_requests(tmp_path / "data", [("pipe", 10_000)] * 30, *options)
    waker = wait_in(profile, "reading_pipe")["wakers"][0]
    assert (waker["pid"], waker["tid"], waker["name"]) == (profile.feeder, profile.feeder, "feeder")
    assert waker["in_target"] == in_target and waker["share"] > 0.9
    assert waker["function"] == "feeding_pipe" if in_target else waker["function"]
    root = profile["waits"][cause(profile, "mean")["root"]]
    assert root["function"] == ("feeding_pipe" if in_target else "reading_pipe")


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "unix"])
@pytest.mark.timed
def test_a_blocking_call_to_another_server_names_its_address(public_dir, host):
    path = str(public_dir / "socket")
    with servers.known(address=path if host == "unix" else host) as upstream:
        family, address, name = {
            "127.0.0.1": ("AF_INET", (host, upstream.port), f"127.0.0.1:{upstream.port}"),
            "::1": ("AF_INET6", (host, upstream.port), f"[::1]:{upstream.port}"),
            "unix": ("AF_UNIX", path, path),
        }[host]
        handler = f"""up = socket.socket(socket.{family}); up.connect({address!r})
        while line := peer.recv(99): up.send(line); peer.send(up.recv(99))"""
        with servers.scripted(handler) as server, profiling(server.pid) as profile:
            closed_loop(server.address, b"sleep 20000\n", each=15)
    wait = cause(profile, "mean")
    assert (wait["reason"], wait["object"]) == ("network", name)
    # A Unix socket's reader is also woken when its peer takes what it had sent.
    assert 15 <= wait["count"] <= (30 if host == "unix" else 15)
    assert wait["seconds"] == approx(15 * 0.02, rel=0.2)


def test_waits_that_span_the_whole_window_have_their_stacks(tmp_path):
    job = [workload("waits"), tmp_path / "data", "hold", 60_000_000, 1, 2]
    with spawn(*job) as process:
        wait_until(lambda: len(thread_ids(process.pid)) == 3, "the threads")
        settle(process.pid)
        profile = profile_of("-p", process.pid, "-d", 0.5)
    lock, sleep = wait_in(profile, "taking_lock"), wait_in(profile, "holding_asleep")
    assert (lock["reason"], lock["object"], lock["idle"]) == ("lock", "table_lock", False)
    assert sleep["reason"] == "sleep"
    for wait in lock, sleep:
        assert wait["count"] == 1 and wait["wakers"] == []
        assert wait["seconds"] == approx(profile["window"]["seconds"], rel=0.01)
        assert_stacks_pass(profile, wait, "holding_asleep", "repeat")
    assert profile["verdict"]["kind"] == "blocked"
    assert_sums(profile)


@pytest.mark.timed
def test_parked_threads_are_one_idle_wait():
    with servers.known() as server, profiling(server.pid) as profile:
        closed_loop(server.address, b"sleep 10000\n", each=20)
    wait = wait_in(profile, "stay_idle")
    assert (wait["idle"], wait["count"]) == (True, 8)
    assert wait["seconds"] == approx(8 * profile["window"]["seconds"], rel=0.01)
    assert "stay_idle" not in profile.stdout
    assert seconds(blocked(profile)) == approx(seconds(blocked(profile, "sleep")), rel=0.05)
    assert_sums(profile)


@pytest.mark.timed
def test_starvation_names_the_processes_that_had_the_cpu():
    with batch(SERVER_CPU) as job, batch(SERVER_CPU) as first, batch(SERVER_CPU) as second:
        with batch(CLIENT_CPU) as elsewhere:
            for neighbour in first, second, elsewhere:
                neighbour.start("spin", 30_000)
            # It runs often, but for a hundredth of the time.
            with spawn("chrt", "--fifo", 1, sys.executable, "-Sc", BRIEF_TURNS, cpu=SERVER_CPU):
                with profiling(job.pid) as profile:
                    job.do("spin", 400)
    preemptors = {preemptor["pid"]: preemptor for preemptor in profile["rivals"]}
    assert profile["verdict"]["kind"] == "starved"
    assert set(list(preemptors)[:2]) == {first.pid, second.pid}
    for pid in first.pid, second.pid:
        assert (preemptors[pid]["name"], preemptors[pid]["in_target"]) == ("batch", False)
        assert preemptors[pid]["share"] == approx(0.5, abs=0.15)
    assert elsewhere.pid not in preemptors
    assert str(profile["rivals"][0]["pid"]) in profile.stdout
