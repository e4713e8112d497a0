"""Each resource beside its limit, for a program that holds known amounts under known limits."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.paths import workload
from harness.processes import SERVER_CPU, read_line, spawn, wait_until
from harness.profiler import profile_of

KB, MB = 2**10, 2**20
UNUSED_UID = 1_000_000 + os.getpid()


def holding(fds=3, threads=1, mb=0, stack_kb=0, on="main", spin_ms=60_000, program=None):
    return [program or workload("limits"), fds, threads, mb, stack_kb, on, spin_ms]


@contextmanager
def started(*command):
    with spawn(*command, cpu=SERVER_CPU, stdout=subprocess.PIPE) as process:
        assert read_line(process.stdout) == "ready\n"
        yield process.pid


def limits_of(profile):
    return {limit["name"]: limit for limit in profile["budgets"]}


@contextmanager
def inside_limited(controller, file_v1, file_v2, limit):
    """A command's prefix that enters an unlimited cgroup inside a limited one; and that's name."""
    root, file = Path("/sys/fs/cgroup", controller), file_v1
    if root.is_dir():
        root /= re.search(rf":{controller}:/(.*)", Path("/proc/self/cgroup").read_text())[1]
    else:
        root, file = root.parent, file_v2
    inner = root / f"perfbpf-test-{os.getpid()}" / "inner"
    inner.mkdir(parents=True)
    try:
        (inner.parent / file).write_text(str(limit))
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', inner / "cgroup.procs"], inner.parent.name
    finally:
        wait_until(lambda: not (inner / "cgroup.procs").read_text(), "the cgroup to empty")
        inner.rmdir()
        inner.parent.rmdir()


def test_a_process_near_its_own_limits_raises_alerts():
    limited = ["prlimit", "--nofile=100", f"--stack={MB}"]
    with started(*limited, *holding(fds=90, mb=40, stack_kb=900)) as pid:
        profile = profile_of("-p", pid, "-d", 0.5, "--memory-limit", "100M")
    cpu, memory, fds, _, stack = profile["budgets"]
    assert cpu["limit"] == 1 and cpu["used"] == pytest.approx(profile["cpu"]["utilization"], 1e-3)
    assert memory["limit"] == 100 * MB and 40 * MB <= memory["used"] < 50 * MB
    assert not memory["alert"]
    assert (fds["used"], fds["limit"], fds["utilization"], fds["alert"]) == (90, 100, 0.9, True)
    assert fds["owner"] == f"limits (pid {pid})"
    assert stack["limit"] == MB and 900 * KB <= stack["used"] < 910 * KB and stack["alert"]
    assert "ALERT      descriptors at 90%: 90 of 100, in limits" in profile.stdout


def test_a_thread_is_held_to_its_own_stack():
    with started(*holding(threads=20, stack_kb=220, on="thread")) as pid:
        stack = limits_of(profile_of("-p", pid, "-d", 0.5))["stack"]
        spinner = max(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda tid: cpu_ns(pid, tid))
    assert 250 * KB <= stack["limit"] <= 256 * KB and 220 * KB <= stack["used"] < 230 * KB
    assert stack["alert"] and stack["owner"] == f"limits (thread {spinner})"


def test_a_command_is_not_given_the_stack_that_it_had_before_its_exec():
    stack = limits_of(profile_of("--", "sleep", 0.2))["stack"]
    assert stack["owner"].startswith("sleep (thread ")


def cpu_ns(pid, tid):
    return int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0])


def test_the_limits_of_outer_cgroups_are_read_before_a_command_exits():
    with (
        inside_limited("pids", "pids.max", "pids.max", 20) as (enter_pids, name),
        inside_limited("memory", "memory.limit_in_bytes", "memory.max", 100 * MB) as (enter, _),
    ):
        command = holding(fds=50, threads=17, mb=85, spin_ms=1000)
        limits = limits_of(profile_of("--", *enter_pids, *enter, *command))
    pids, memory = limits["pids"], limits["memory"]
    assert (pids["used"], pids["limit"], pids["alert"]) == (17, 20, True)
    assert memory["limit"] == 100 * MB and 85 * MB <= memory["used"] < 95 * MB and memory["alert"]
    assert pids["owner"].endswith(name) and memory["owner"].endswith(name)
    assert limits["fds"]["used"] == 50 and not limits["fds"]["alert"]


def test_a_users_limit_counts_its_tasks_outside_the_target_too(public_dir):
    program = shutil.copy(workload("limits"), public_dir)
    as_user = ["prlimit", "--nproc=10", "setpriv", f"--reuid={UNUSED_UID}"]
    with (
        started(*as_user, *holding(threads=3, program=program)) as pid,
        started(*as_user, *holding(threads=4, program=program)),
    ):
        pids = limits_of(profile_of("-p", pid, "-d", 0.2))["pids"]
    assert (pids["used"], pids["limit"], pids["owner"]) == (7, 10, f"user {UNUSED_UID}")
    assert not pids["alert"]


def test_a_stack_without_a_limit_is_left_out_with_the_reason():
    with started("prlimit", "--stack=unlimited", *holding(stack_kb=100)) as pid:
        profile = profile_of("-p", pid, "-d", 0.5, "--view", "counters")
    assert limits_of(profile).keys() == {"cpu", "memory", "fds", "pids"}
    assert "no limit" in profile["unavailable"]["budgets.stack"]
    assert "stack unavailable" in profile.stdout
