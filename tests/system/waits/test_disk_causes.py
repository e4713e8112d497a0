"""The disk, where it hides behind a lock or behind a thread that spins."""

import os

import pytest
from pytest import approx

from harness import servers
from harness.loads import closed_loop, slow_disk
from harness.processes import run
from harness.profiler import profiling
from harness.waits import assert_sums, cause

pytestmark = pytest.mark.timed


def test_a_group_commit_is_the_disks_fault(disk_dir):
    os.chmod(disk_dir, 0o755)
    with servers.postgres(under=disk_dir) as postgres:
        with profiling(postgres.pid) as profile, slow_disk(disk_dir):
            run(*servers.postgres_client("pgbench", postgres, "-nN", "-c", 8, "-t", 40))
    lock = cause(profile, "mean")
    disk = profile["waits"][lock["root"]]
    assert (lock["reason"], disk["syscall"]) == ("lock", "fdatasync")
    assert profile["waits"][profile["capacity"]["wait"]] == disk
    assert profile["findings"][0]["id"] == "sync_per_request"
    for text in profile["verdict"]["text"], profile["findings"][0]["text"]:
        assert "fdatasync" in text and "disk" in text


@pytest.mark.parametrize("work, sockets", [("sync", "ring"), ("direct", "plain")])
def test_a_polled_ring_that_waits_for_the_disk_is_blocked(disk_dir, work, sockets):
    with servers.polling(disk_dir / "data", work, sockets) as server:
        with profiling(server.pid, "-F", 999) as profile, slow_disk(disk_dir):
            load = closed_loop(server.address, b"write\n", each=100)
    wait = cause(profile, "mean")
    assert (profile["verdict"]["kind"], wait["reason"]) == ("blocked", "disk")
    assert (wait["object"], wait["function"]) == (str(disk_dir / "data"), "perform")
    assert wait["ms_per_request"] == approx(load.mean_ms, rel=0.3)
    (poller,) = [row for row in profile.threads if row["name"].startswith("iou-sqp")]
    assert poller["polling_s"] > 0.7 * profile["cpu"]["seconds"]
    assert any("SQPOLL" in note for note in profile["notes"])
    assert work != "sync" or any(row["name"].startswith("iou-wrk") for row in profile.threads)
    assert_sums(profile)


def test_a_polled_ring_that_waits_for_a_timer_does_not_blame_the_disk(tmp_path):
    with servers.polling(tmp_path / "data", "timer", "ring") as server:
        with profiling(server.pid, "-F", 999) as profile:
            closed_loop(server.address, b"wait\n", each=30)
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", "runtime")
    assert profile["requests"]["split_ms"]["disk"] == 0
