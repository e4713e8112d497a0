"""Many connections, and mishaps while requests come fast. Redis's counter is the ground truth."""

import os
import signal
from contextlib import ExitStack, contextmanager

import pytest

from harness import servers
from harness.loads import connect, receive, reset_on_close
from harness.processes import CLIENT_CPU, SERVER_CPU
from ordeal import SCALE, losses, profiling, resume, stop

AT_ONCE = 50
SLOTS = 16_384


class Counter:
    """A Redis whose every request adds 1, and the number that it has been sent."""

    def __init__(self, server, cleanup):
        self.server, self.pid, self.cleanup, self.sent = server, server.pid, cleanup, 0
        self.regulars = self.connect(AT_ONCE)

    def connect(self, count):
        connections = [
            self.cleanup.enter_context(connect(self.server.address)) for _ in range(count)
        ]
        for connection in connections:
            # A reset leaves no port in TIME_WAIT.
            reset_on_close(connection)
        return connections

    def ask(self, connections, rounds=1):
        for start in list(range(0, len(connections), AT_ONCE)) * rounds:
            group = connections[start : start + AT_ONCE]
            for connection in group:
                connection.send(b"INCR n\r\n")
            self.sent += len(group)
            assert max(int(receive(each)[1:]) for each in group) == self.sent, "Redis was harmed"

    def stop_amid_sampling(self, profiler):
        self.ask(self.regulars, 200)
        stop(profiler.pid)


@contextmanager
def on_cpu(cpu):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@pytest.fixture
def redis():
    options = ["--maxclients", 12_000, "--tcp-backlog", 4096]
    with servers.redis(*options, cpu=SERVER_CPU) as server, ExitStack() as cleanup:
        yield Counter(server, cleanup)


def assert_all_counted(profile, redis):
    assert profile["requests"]["count"] == redis.sent
    assert not {"requests", "connections"} & losses(profile).keys()


def test_ten_thousand_connections_are_all_counted(redis):
    older = redis.connect(5000)
    with profiling(redis.pid) as profiler, on_cpu(CLIENT_CPU):
        redis.ask(older + redis.connect(5000), 3 * SCALE)
        profile = profiler.finish()
    assert profile["requests"]["count"] == redis.sent


def test_a_flood_of_connections_while_perfbpf_is_stopped_is_counted(redis):
    with profiling(redis.pid) as profiler, on_cpu(CLIENT_CPU):
        redis.stop_amid_sampling(profiler)
        for _ in range(SLOTS // AT_ONCE + 1):
            passing = redis.connect(AT_ONCE)
            redis.ask(passing)
            for connection in passing:
                connection.close()
        staying = redis.connect(1000 * SCALE)
        redis.ask(staying, 10)
        resume(profiler.pid)
        redis.ask(redis.regulars, 100)
        assert_all_counted(profiler.finish(), redis)


def test_idle_connections_that_wake_while_perfbpf_is_stopped_are_counted(redis):
    idle = redis.connect(1000 * SCALE)
    with profiling(redis.pid) as profiler, on_cpu(CLIENT_CPU):
        redis.stop_amid_sampling(profiler)
        redis.ask(idle)
        assert_all_counted(profiler.finish(), redis)


def test_a_server_that_dies_keeps_its_count_though_another_run_was_killed(redis):
    with profiling(redis.pid) as killed, profiling(redis.pid) as profiler, on_cpu(CLIENT_CPU):
        redis.stop_amid_sampling(killed)
        killed.kill()
        redis.stop_amid_sampling(profiler)
        redis.ask(redis.regulars, 200 * SCALE)
        os.kill(redis.pid, signal.SIGKILL)
        os.waitid(os.P_PID, redis.pid, os.WEXITED | os.WNOWAIT)
        resume(profiler.pid)
        profile = profiler.result()
    assert_all_counted(profile, redis)
    assert profile["requests"]["untimed"] > 0
