"""A real gdb before, during and after a profile, and other users of uprobes beside it."""

import ctypes
import os
import platform
import re
import struct
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness.cgroups import cgroup
from harness.heap import site
from harness.on_demand import fetch, serving
from harness.paths import PERFBPF
from harness.probes import churning, collecting, gdb, spin_until
from harness.processes import run, wait_until
from harness.profiler import profiling

# The kernel places and removes no uprobe while any process on the machine is in fork().
pytestmark = pytest.mark.alone

GENEROUS = ("--heap-budget", 20)
NAMED_PAUSES = ("--pauses", "usdt:python:gc__start,gc__done")
OPT_IN = {
    "exact": (churning, ("--heap", "exact")),
    "live": (churning, ("--heap", "live")),
    "request": (churning, ("--no-children", "--request", "uprobe:churning")),
    "pauses": (collecting, ("--no-children", "--heap", "off", *NAMED_PAUSES)),
}
BECAUSE = "a debugger or tracer was attached"


def breakpoints_in(patient, addresses):
    return [f"break {patient.busy_place}", *(f"break *{address:#x}" for address in addresses)]


def debug_once(debugger, patient, addresses, is_probed):
    """Breaks wherever a probe was. Returns whether one was there when gdb came."""
    commands = breakpoints_in(patient, addresses)
    spin_until(is_probed, "a probe")
    debugger.start(f"attach {patient.pid}", *commands, "continue", "detach", "delete")
    overlapped = True
    while True:
        probed = is_probed()
        if patient.is_traced():
            break
        overlapped = probed
    patient.ask()
    said = debugger.finish()
    assert "Breakpoint" in said.partition("Continuing")[2], said
    patient.expect_well()
    patient.check()
    return overlapped


def notes_with(profile, *words):
    return [note for note in profile["notes"] if all(word in note for word in words)]


def test_fifty_debuggers_that_come_during_a_burst_harm_nothing():
    with churning() as patient, gdb() as debugger:
        with profiling(patient.pid, *GENEROUS) as profile:
            addresses, is_probed = patient.await_traps()
            overlaps = 0
            while overlaps < 50:
                overlaps += debug_once(debugger, patient, addresses, is_probed)
        patient.check()
        assert patient.traps() == []
    assert notes_with(profile, "Allocations were not sampled", BECAUSE)
    assert site(profile, "churning")["count_share"] > 0.99


def debug_late(debugger, patient, addresses, _):
    """For probes that are perf events, which the kernel is slow to remove."""
    debugger.do(f"attach {patient.pid}")
    wait_until(lambda: patient.traps() == [], "the probes to go")
    debugger.do(*breakpoints_in(patient, addresses))
    debugger.start("continue", "detach", "delete")
    patient.ask()
    assert "Breakpoint" in debugger.finish()
    patient.expect_well()
    return True


@pytest.mark.parametrize(
    "without, debug, tries", [("", debug_once, 10), ("uprobe_multi", debug_late, 1)]
)
def test_pause_probes_make_way_for_a_debugger_and_come_back(without, debug, tries, monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", without)
    with collecting() as patient, gdb() as debugger:
        with profiling(patient.pid, "--heap", "off") as profile:
            addresses, is_probed = patient.await_traps()
            for _ in range(tries):
                assert debug(debugger, patient, addresses, is_probed)
            wait_until(lambda: patient.traps() == addresses, "the probes to come back")
            for _ in range(100):
                patient.check()
        assert patient.traps() == []
    assert notes_with(profile, "Pauses were not timed", BECAUSE)
    assert 100 <= profile["pauses"]["count"] <= 100 + 2 * tries


def test_a_child_that_only_inherited_the_probes_is_rid_of_them_for_a_debugger():
    with collecting() as parent, gdb() as debugger:
        with profiling(parent.pid, "--heap", "off", "--no-children"):
            addresses, _ = parent.await_traps()
            child = parent.fork()
            assert child.traps() == addresses
            assert debug_once(debugger, child, *child.await_traps())
            wait_until(lambda: parent.traps() == addresses, "the probes to come back")
            assert child.traps() == []
        child.check()


def test_a_process_that_left_the_cgroup_is_rid_of_its_probes_for_a_debugger():
    with cgroup() as top, collecting() as stayer, collecting() as leaver, gdb() as debugger:
        inside, outside = top.child("inside"), top.child("outside")
        inside.add(stayer.pid)
        inside.add(leaver.pid)
        with profiling(("--cgroup", inside.folder), "--heap", "off"):
            addresses, _ = stayer.await_traps()
            traps = leaver.await_traps()
            outside.add(leaver.pid)
            assert debug_once(debugger, leaver, *traps)
            wait_until(lambda: stayer.traps() == addresses, "the probes to come back")
            time.sleep(0.1)
            assert leaver.traps() == []
        leaver.check()


def test_a_child_born_in_another_cgroup_is_rid_of_the_probes_for_a_debugger():
    with cgroup() as inside, cgroup() as outside, collecting() as parent, gdb() as debugger:
        inside.add(parent.pid)
        with profiling(("--cgroup", inside.folder), "--heap", "off"):
            addresses, _ = parent.await_traps()
            child = parent.fork(outside.folder)
            assert debug_once(debugger, child, *child.await_traps())
            wait_until(lambda: parent.traps() == addresses, "the probes to come back")
            time.sleep(0.3)
            assert child.traps() == []


def test_a_child_in_another_cgroup_is_not_probed():
    with cgroup() as top, collecting() as parent:
        child = parent.fork()
        top.add(parent.pid)
        with profiling(("--cgroup", top.folder), "--heap", "off"):
            parent.await_traps()
            time.sleep(0.3)
            assert child.traps() == []


def test_a_debugger_that_was_there_first_keeps_its_breakpoint():
    with collecting() as patient, gdb() as debugger:
        debugger.do(f"attach {patient.pid}", "set breakpoint always-inserted on", "break malloc")
        breakpoints = patient.traps()
        with profiling(patient.pid, *GENEROUS) as profile:
            for _ in range(60):  # three periods of the bursts
                assert patient.traps() == breakpoints != []
                time.sleep(0.01)
        assert patient.traps() == breakpoints
        debugger.do("detach")
        patient.check()
        assert patient.traps() == []
    assert (profile["heap"]["count"], profile["pauses"]) == (None, None)
    assert BECAUSE in profile["unavailable"]["heap.count"]
    assert BECAUSE in profile["unavailable"]["pauses"]


def test_sampling_begins_when_the_debugger_leaves_and_another_can_come_after():
    with churning() as patient, gdb() as debugger:
        debugger.do(f"attach {patient.pid}")
        with profiling(patient.pid, *GENEROUS):
            debugger.do("detach")
            addresses, _ = patient.await_traps()
        debug_once(debugger, patient, addresses, lambda: True)


@pytest.mark.parametrize("mode", OPT_IN)
def test_a_mode_that_probes_throughout_refuses_a_traced_target(mode):
    start, options = OPT_IN[mode]
    with start() as patient, gdb() as debugger:
        debugger.do(f"attach {patient.pid}")
        result = run(PERFBPF, "-p", patient.pid, *options, check=False)
        debugger.do("detach")
        patient.check()
    assert result.returncode == 3
    assert f"attached to pid {patient.pid}" in result.stderr and "Detach" in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("mode", OPT_IN)
def test_a_mode_that_probes_throughout_ends_when_a_debugger_comes(mode):
    start, options = OPT_IN[mode]
    with start() as patient, gdb() as debugger:
        with profiling(patient.pid, *options, until_exit=True) as profile:
            assert debug_once(debugger, patient, *patient.await_traps())
        assert patient.traps() == []
    assert notes_with(profile, "ended early", BECAUSE)
    assert profile["window"]["ended_by"] == "signal"


def test_serve_takes_out_the_probes_of_a_request_and_counts_on_after_the_debugger():
    def requests():
        text = fetch(server, "/metrics")[1].decode()
        return sum(map(float, re.findall(r"^perfbpf_requests_total\S* (\S+)", text, re.M)))

    with churning() as patient, gdb() as debugger:
        with serving("-p", patient.pid, *OPT_IN["request"][1]) as server:
            addresses, is_probed = patient.await_traps()
            assert debug_once(debugger, patient, addresses, is_probed)
            wait_until(lambda: patient.traps() == addresses, "the probes to come back")
            before = requests()
            wait_until(lambda: requests() > before, "a request to be counted")
        patient.check()
        assert patient.traps() == []


def test_two_perfbpfs_leave_each_other_and_the_target_whole():
    with churning() as patient, gdb() as debugger:
        with profiling(patient.pid, *GENEROUS) as one, profiling(patient.pid, *GENEROUS) as other:
            addresses, is_probed = patient.await_traps()
            for _ in range(5):
                debug_once(debugger, patient, addresses, is_probed)
            time.sleep(0.8)
        patient.check()
        assert patient.traps() == []
    assert one["heap"]["observed"] and other["heap"]["observed"]


class UprobeCounter:
    """A perf event on one instruction of a process, as `perf stat` would open it."""

    def __init__(self, patient, address):
        ((offset, path),) = [
            (address - start + at, path)
            for start, end, at, path in patient.code
            if start <= address < end
        ]
        kind = int(Path("/sys/bus/event_source/devices/uprobe/type").read_text())
        name = ctypes.create_string_buffer(path.encode())
        attributes = struct.pack("II48xQQ", kind, 72, ctypes.addressof(name), offset)
        number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
        self.fd = ctypes.CDLL(None).syscall(number, attributes, patient.pid, -1, -1, 0)
        assert self.fd >= 0

    def close(self):
        os.close(self.fd)


def test_the_probes_of_another_tool_outlast_the_bursts():
    with churning() as patient:
        with profiling(patient.pid, *GENEROUS):
            addresses, _ = patient.await_traps()
            theirs = UprobeCounter(patient, addresses[0])
            for _ in range(3):
                spin_until(lambda: len(patient.traps()) > 1, "a burst")
                spin_until(lambda: patient.traps() == addresses[:1], "its end")
        with closing(theirs):
            assert patient.traps() == addresses[:1]
        patient.check()
        assert patient.traps() == []
