"""From a request to its root cause, and what removing that cause would gain."""

import time

import pytest
from pytest import approx

from harness import servers
from harness.loads import Clients, connect, slow_disk
from harness.profiler import profiling
from harness.stacks import marked_line
from harness.waits import ask, assert_sums, cause, only, part_ms, wait_in, waker_share

pytestmark = pytest.mark.timed

HOLD_US = 5000


def assert_mean_and_tail_have_their_own_causes(profile):
    mean, tail = (profile["requests"]["path"][which] for which in ("mean", "tail"))
    usual, stall = wait_in(profile, "napping"), wait_in(profile, "compacting")
    assert (usual["count"], stall["count"]) == (990, 10)
    assert (cause(profile, "mean"), cause(profile, "tail")) == (usual, stall)
    assert (mean["count"], tail["count"]) == (1000, 10)
    assert mean["cause"]["ms"] == approx(3, rel=0.25)
    assert (tail["cause"]["ms"], tail["response_ms"]) == approx((100, 100), rel=0.1)
    assert stall["ms_per_request"] == approx(1, rel=0.1)
    assert "napping" in profile.stdout and "compacting" in profile.stdout
    assert_sums(profile)


def assert_slowest_have_their_time_peer_and_split(profile, server, peer):
    slowest = profile["requests"]["slowest"]
    times_ms = [request["response_ms"] for request in slowest]
    assert len(slowest) == 10 and times_ms == sorted(times_ms, reverse=True)
    assert times_ms[0] == approx(profile["requests"]["response_ms"]["max"], rel=0.001)
    for request in slowest:
        assert (request["peer"], request["port"]) == (peer, server.port)
        assert request["pid"] == server.pid != request["tid"]
        split_ms = [*request["queued_ms"].values(), *request["served_ms"].values()]
        assert sum(split_ms) == approx(request["response_ms"], rel=0.01)
        largest = max(request["waits"], key=lambda part: part["served_ms"])
        assert profile["waits"][largest["wait"]]["function"] == "compacting"
        assert largest["served_ms"] == approx(100, rel=0.2)
    arrivals_s = sorted(request["at_s"] for request in slowest)
    assert all(later - earlier > 0.39 for earlier, later in zip(arrivals_s, arrivals_s[1:]))
    assert 0.29 < arrivals_s[0] and arrivals_s[-1] < profile["window"]["seconds"]


def test_rare_stalls_are_the_tails_cause_and_the_slowest_requests(tmp_path):
    """A request sleeps for 3 ms, but every hundredth for 100 ms, from another function."""
    with servers.waiting(tmp_path / "data") as server:
        with connect(server.address) as usual, connect(server.address) as unlucky:
            with profiling(server.pid) as profile:
                for number in range(1, 1001):
                    ask(usual if number % 100 else unlucky, "stall", 3000)
            peer = "{}:{}".format(*unlucky.getsockname())
    assert_mean_and_tail_have_their_own_causes(profile)
    assert_slowest_have_their_time_peer_and_split(profile, server, peer)


def test_a_busy_server_has_a_tail_that_waits(tmp_path):
    with servers.waiting(tmp_path / "data") as server, connect(server.address) as connection:
        with profiling(server.pid) as profile:
            for number in range(1, 301):
                ask(connection, *(("hold_busy", 3000) if number % 100 else ("nap", 100_000)))
    mean = profile["requests"]["path"]["mean"]["cause"]
    assert (mean["kind"], mean["wait"]) == ("running", None)
    assert cause(profile, "tail")["function"] == "napping"
    assert profile["verdict"]["kind"] == "busy"


def test_time_in_the_socket_is_part_of_the_path():
    """One thread sleeps 10 ms for each of four clients, so three requests are always queued."""
    with servers.redis("--enable-debug-command", "local") as redis:
        with Clients(redis.address, 4) as clients, profiling(redis.pid) as profile:
            load = clients.run(b"DEBUG SLEEP 0.01\r\n", 15, reply_end=b"+OK\r\n")
    path = profile["requests"]["path"]["mean"]
    assert path["response_ms"] == approx(load.mean_ms, rel=0.1)
    assert part_ms(profile, "mean", "queued") + part_ms(profile, "mean", "sleep") == approx(
        load.mean_ms, rel=0.15
    )
    assert profile["requests"]["queued_ms"] > 10
    assert cause(profile, "mean")["reason"] == "sleep"
    assert_sums(profile)


def test_a_chain_of_lock_and_pipe_ends_at_the_disk(disk_dir):
    file = disk_dir / "data"
    with servers.waiting(file) as server, Clients(server.address) as client:
        client.run(b"chain 0\n", 1)
        with profiling(server.pid) as profile, slow_disk(disk_dir):
            client.run_thinking(b"hold_busy 0\n", each=100, think_ms=3)
    lock = cause(profile, "mean")
    pipe = only(profile, function="holding_for_pipe", reason="pipe")
    disk = only(profile, syscall="fdatasync")
    assert (lock["reason"], lock["object"], lock["function"]) == (
        "lock",
        "table_lock",
        "taking_lock",
    )
    assert (disk["reason"], disk["object"], disk["function"]) == ("disk", str(file), "syncing")
    assert [wait["wakers"][0]["name"] for wait in (lock, pipe)] == ["holder", "flusher"]
    assert [profile["waits"][wait["behind"]["wait"]] for wait in (lock, pipe)] == [pipe, disk]
    assert profile["waits"][lock["root"]] == disk
    assert "table_lock" in lock["chain"] and "pipe" in lock["chain"] and str(file) in lock["chain"]
    assert str(file) in profile.stdout
    assert_sums(profile)


def profile_partial_load(server, clients, request):
    """About half of what the lock allows."""
    with profiling(server.pid) as profile:
        clients.run_thinking(request, each=30, think_ms=75)
    assert_sums(profile)
    return profile


@pytest.mark.parametrize(
    "verb, holder", [("hold", "holding_asleep"), ("hold_busy", "holding_busy")]
)
def test_a_lock_names_its_holder_and_sets_the_ceiling(tmp_path, verb, holder):
    request = f"{verb} {HOLD_US}\n".encode()
    with servers.waiting(tmp_path / "data") as server, Clients(server.address, 8) as clients:
        profile = profile_partial_load(server, clients, request)
        start = time.monotonic()
        saturated = clients.run(request, each=25).count / (time.monotonic() - start)
    lock = wait_in(profile, "taking_lock")
    assert (lock["reason"], lock["syscall"], lock["object"]) == ("lock", "futex", "table_lock")
    assert lock["line"] == marked_line("waits.c", "lock")
    assert waker_share(lock, lambda row: row["function"] == holder and row["in_target"]) > 0.9
    assert holder in lock["chain"]
    assert lock["hold_ms"] == approx(1000 / saturated, rel=0.2)
    assert profile["requests"]["per_second"] < 0.75 * saturated
    assert profile["capacity"]["limited_by"] == "wait"
    assert profile["capacity"]["ceiling"] == approx(saturated, rel=0.2)


def test_without_the_lock_the_response_time_is_the_estimate(tmp_path):
    with servers.waiting(tmp_path / "data") as server, Clients(server.address, 8) as clients:
        with profiling(server.pid, "--view", "offcpu") as profile:
            locked = clients.run_thinking(b"hold 10000\n", each=15, think_ms=30)
        unlocked = clients.run_thinking(b"nap 10000\n", each=15, think_ms=30)
    lock = cause(profile, "mean")
    assert lock["object"] == "table_lock" and locked.mean_ms > 2 * unlocked.mean_ms
    assert unlocked.mean_ms == approx(lock["response_without_ms"], rel=0.2)
    assert "an estimate, not a bound" in " ".join(profile.stdout.split())


def test_sleeps_that_overlap_set_no_ceiling(tmp_path):
    with servers.waiting(tmp_path / "data") as server, Clients(server.address, 8) as clients:
        with profiling(server.pid) as profile:
            clients.run(b"nap 10000\n", each=30)
    assert wait_in(profile, "napping")["count"] == 240
    assert profile["capacity"]["ceiling"] > 2 * profile["requests"]["per_second"]
