"""The off-CPU and wall views: they agree with the profile, and hostile names stay text."""

import json
import os
import re
from types import SimpleNamespace

import pytest
from pytest import approx

from harness import servers
from harness.exports import assert_inert, folded, pprof
from harness.loads import Clients, connect
from harness.profiler import profiling
from harness.stacks import FAST, marked_line, report
from harness.truth import life_s
from harness.waits import ask, only, wait_in

pytestmark = pytest.mark.alone

HOSTILE_FILE = b"evil;file\nforged 9\x1b[31m<script>%s%n\xff\xc2\x9b"


def save(profile, folder):
    saved = folder / "profile.json"
    saved.write_text(json.dumps(profile))
    return saved


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    with servers.waiting(folder / "data") as server, Clients(server.address, 4) as clients:
        with profiling(server.pid, *FAST, "--view", "offcpu") as profile:
            clients.run(b"hold_busy 5000\n", each=40)
            clients.run(b"nap 10000\n", each=10)
    return SimpleNamespace(profile=profile, saved=save(profile, folder))


def folded_s(saved, view, function=None):
    return sum(us for frames, us in folded(saved, view) if function in (None, *frames)) / 1e6


def test_the_offcpu_view_names_the_wait_its_holder_and_the_slowest_requests(locked):
    text = locked.profile.stdout
    line = marked_line("waits.c", "lock")
    for word in "table_lock", "taking_lock", f"waits.c:{line}", "holding_busy", "napping":
        assert word in text
    assert len(re.findall(rf"{servers.HOST}:\d+", text)) >= 10
    assert report(locked.saved, "--view", "offcpu").decode() == text


def test_idle_waits_are_shown_only_on_request(locked):
    assert only(locked.profile, function="start_feeder")["idle"]
    assert "start_feeder" not in locked.profile.stdout
    assert "start_feeder" in report(locked.saved, "--view", "wall").decode()
    assert folded_s(locked.saved, "offcpu", "start_feeder") == 0
    window_s = locked.profile["window"]["seconds"]
    assert folded_s(locked.saved, "wall", "start_feeder") == approx(window_s, rel=0.01)


def test_folded_offcpu_weights_are_microseconds_blocked(locked):
    assert folded_s(locked.saved, "offcpu") == approx(locked.profile["time"]["blocked_s"], rel=0.02)
    for function in "taking_lock", "napping":
        expected_s = wait_in(locked.profile, function)["seconds"]
        assert folded_s(locked.saved, "offcpu", function) == approx(expected_s, rel=0.01)


def test_folded_wall_weights_are_all_of_the_threads_time(locked):
    assert folded_s(locked.saved, "wall") == approx(life_s(locked.profile), rel=0.02)
    assert folded_s(locked.saved, "wall", "compute_us") == approx(0.8, rel=0.15)


@pytest.mark.parametrize("view", ["offcpu", "wall"])
def test_go_tool_pprof_agrees_with_the_folded_stacks(locked, view):
    top = pprof(locked.saved, "-top", "-unit=ms", "-nodefraction=0", view=view)
    total_ms = float(re.search(r"of ([\d.]+)ms total", top)[1])
    lock_ms = float(re.search(r"([\d.]+)ms +\S+ +taking_lock$", top, re.M)[1])
    assert total_ms / 1000 == approx(folded_s(locked.saved, view), rel=0.01)
    assert lock_ms / 1000 == approx(wait_in(locked.profile, "taking_lock")["seconds"], rel=0.01)


def test_a_hostile_file_name_stays_text_in_every_format(disk_dir):
    with servers.waiting(disk_dir / os.fsdecode(HOSTILE_FILE)) as server:
        with connect(server.address) as connection, profiling(server.pid) as profile:
            for _ in range(300):
                ask(connection, "sync")
    name = HOSTILE_FILE.decode(errors="replace")
    assert only(profile, syscall="fdatasync")["object"] == f"{disk_dir}/{name}"
    saved = save(profile, disk_dir)
    assert_inert(profile.stdout.encode())
    for view in "offcpu", "wall":
        assert "evil" in assert_inert(report(saved, "--view", view))
        assert_inert(report(saved, "--view", view, "--format", "folded"))
        assert not any(
            frame.startswith("file") and "forged" in frame
            for frames, _ in folded(saved, view)
            for frame in frames
        )
        assert "syncing" in assert_inert(pprof(saved, "-raw", view=view).encode())
