"""Each finding's advice is followed, and the gain that it stated is held to the one measured."""

import os
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import servers
from harness.cgroups import cgroup
from harness.loads import Clients, http_get, slow_disk
from harness.paths import workload
from harness.processes import CLIENT_CPU, SERVER_CPU, batch, read_line, run, spawn
from harness.profiler import profile_of, profiling
from harness.truth import cpu_s, descendants

pytestmark = pytest.mark.timed

FAST = ("-F", 999)
# Of the time that is left after a fix: an estimate may miss by this factor, plus this share.
FACTOR, SHARE = 1.4, 0.08


def finding_of(profile, rule):
    print(*profile["findings"], sep="\n")
    return next(each for each in profile["findings"] if each["id"] == rule)


def assert_gain_holds(finding, speedup):
    print(f"GAIN {finding['id']}: measured {speedup:.2f}; {finding['gain']}")
    assert "estimate" in finding["gain"] and "~" in finding["gain"]
    assert 1 / speedup <= FACTOR / finding["speedup"] + SHARE
    assert 1 / speedup >= 1 / FACTOR / finding["speedup_unqueued"] - SHARE


def speedup_of(faulty, mended, rounds=3):
    """Of two functions that each return a time. Taking turns, they meet the same noise."""
    return statistics.median(faulty() / mended() for _ in range(rounds))


def response_ms(server, load):
    """R as perfbpf defines it, which leaves out the time that a Python client takes."""
    with profiling(server.pid, "--heap", "off", *FAST) as profile:
        load()
    return profile, profile["requests"]["response_ms"]["mean"]


@contextmanager
def playing(scene, variant, folder):
    command = [workload("faults"), scene, variant, folder / "file"]
    with spawn(*command, cpu=SERVER_CPU, stdout=subprocess.PIPE) as process:
        process.address = (servers.HOST, int(read_line(process.stdout)))
        yield process


def cpu_per_step(scene, variant, folder):
    with playing(scene, variant, folder) as program:
        time.sleep(0.25)
        program.send_signal(signal.SIGUSR1)
        steps = int(read_line(program.stdout))
        return cpu_s(program.pid) / steps


@pytest.mark.parametrize("clients", [1, 8])
def test_redis_syncs_once_a_second_and_no_longer_for_each_request(clients):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        options = ("--dir", folder, "--appendonly", "yes", "--appendfsync", "always")
        with servers.redis(*options) as redis, Clients(redis.address, clients) as connected:

            def load():
                connected.run_thinking(b"SET a b\r\n", 50, 5, reply_end=b"\r\n")

            with slow_disk(Path(folder)):
                faulty, before_ms = response_ms(redis, load)
            run("redis-cli", "-p", redis.port, "config", "set", "appendfsync", "everysec")
            _, after_ms = response_ms(redis, load)
    assert_gain_holds(finding_of(faulty, "sync_per_request"), before_ms / after_ms)


def test_a_wait_is_moved_out_of_a_lock(tmp_path):
    def serve(variant):
        with playing("lock_contention", variant, tmp_path) as server:
            with Clients(server.address, 4) as connected:
                return response_ms(server, lambda: connected.run(http_get(), 80))

    (faulty, before_ms), (_, after_ms) = serve("faulty"), serve("mended")
    assert_gain_holds(finding_of(faulty, "lock_contention"), before_ms / after_ms)


def test_work_is_moved_out_of_a_lock_and_the_cores_then_fill():
    """The lock takes 7/8 of a request, but two cores can be only twice as fast as one."""
    cpus = os.sched_getaffinity(0)
    with servers.known() as server:
        run("taskset", "-a", "-p", "-c", f"{min(cpus)},{max(cpus)}", server.pid)
        with Clients(server.address, 8) as connected:
            faulty, before_ms = response_ms(server, lambda: connected.run(b"lock 4000\n", 25))
            _, after_ms = response_ms(server, lambda: connected.run(b"compute 4000\n", 25))
    finding = finding_of(faulty, "lock_contention")
    assert_gain_holds(finding, before_ms / after_ms)
    assert finding["speedup"] < 3 and "cores then fill" in finding["gain"]


def test_less_work_drains_the_queue_of_a_server_that_barely_keeps_up():
    """Half of a request is a sleep, yet without it requests are far more than twice as fast."""
    with servers.known("loop") as server, Clients(server.address, 16) as connected:

        def load(sleep_us):
            requests = [b"compute 2000\n", b"sleep %d\n" % sleep_us]
            return lambda: connected.run_thinking(requests, 40, 25)

        faulty, before_ms = response_ms(server, load(2000))
        _, after_ms = response_ms(server, load(0))
    finding = finding_of(faulty, "long_wait")
    assert_gain_holds(finding, before_ms / after_ms)
    assert before_ms / after_ms > finding["speedup"] and "queue drains" in finding["gain"]


def test_grep_buffers_its_output(tmp_path):
    (tmp_path / "in").write_text("a line with the word\n" * 400_000)

    def grep(*options):
        return ["sh", "-c", f"exec grep {' '.join(options)} word in > out"]

    def cpu_of(command):
        process = subprocess.Popen(command, cwd=tmp_path)
        usage = os.wait4(process.pid, 0)[2]
        process.returncode = 0
        return usage.ru_utime + usage.ru_stime

    faulty = profile_of(*FAST, "--", *grep("--line-buffered"), under=["env", "-C", tmp_path])
    speedup = speedup_of(lambda: cpu_of(grep("--line-buffered")), lambda: cpu_of(grep()))
    assert_gain_holds(finding_of(faulty, "tiny_io"), speedup)


def test_clients_of_nginx_keep_their_connections():
    with servers.nginx(cpu=SERVER_CPU) as nginx:

        def cpu_per_request(*options):
            workers = descendants(nginx.pid)
            before = sum(map(cpu_s, workers))
            command = ["wrk", "-t1", "-c4", "-d1s", *options, nginx.url()]
            count = int(run(*command, cpu=CLIENT_CPU).stdout.split(" requests in")[0].split()[-1])
            return (sum(map(cpu_s, workers)) - before) / count

        with profiling(nginx.pid, *FAST) as faulty:
            cpu_per_request("-H", "Connection: close")
        speedup = speedup_of(
            lambda: cpu_per_request("-H", "Connection: close"), cpu_per_request, rounds=1
        )
    finding = finding_of(faulty, "connection_per_request")
    assert "Expect more" in finding["gain"] and 1.15 < finding["speedup"] < speedup


@pytest.mark.parametrize("scene", ["allocation_churn", "lock_overhead", "failing_syscalls"])
def test_a_loop_stops_wasting_cpu(tmp_path, scene):
    with playing(scene, "faulty", tmp_path) as program:
        faulty = profile_of("-p", program.pid, "-d", 0.8, *FAST)
    speedup = speedup_of(
        lambda: cpu_per_step(scene, "faulty", tmp_path),
        lambda: cpu_per_step(scene, "mended", tmp_path),
    )
    assert_gain_holds(finding_of(faulty, scene), speedup)


def test_a_quota_is_raised():
    with cgroup("cpu") as group, batch(SERVER_CPU) as job:
        group.run_before_others(job.pid)
        group.set_quota(0.25, 20_000)
        with profiling(job.pid, "--heap", "off") as faulty:
            job.do("spin", 300)
        group.set_quota(2)
        began = time.monotonic()
        job.do("spin", 300)
        after_s = time.monotonic() - began
    assert_gain_holds(finding_of(faulty, "throttling"), faulty["window"]["seconds"] / after_s)


def test_a_poll_blocks_and_frees_at_least_the_cpu_time_that_was_stated(tmp_path):
    def poll(variant):
        with playing("busy_polling", variant, tmp_path) as program:
            return profile_of("-p", program.pid, "-d", 0.8, *FAST)

    faulty, mended = poll("faulty"), poll("mended")
    finding = finding_of(faulty, "busy_polling")
    assert finding["speedup"] is None
    assert (
        0.5 <= finding["gain_share"] <= 1.01 - mended["cpu"]["seconds"] / faulty["cpu"]["seconds"]
    )
