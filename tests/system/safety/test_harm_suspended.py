"""A perfbpf that is stopped, frozen or killed leaves no costly probe in its target."""

import os
import signal
import time
from contextlib import contextmanager

import pytest

from harness.cgroups import cgroup
from harness.probes import churning, collecting, leased_links, send_to_all, spin_until
from harness.processes import wait_until
from harness.profiler import profiling

GENEROUS = ("--heap-budget", 20)
BECAUSE = "perfbpf was suspended"
# A burst's lease is 20 ms, and the others' 0.8 s.
BURST_ENDS_S, ALL_ENDS_S = 0.2, 1.0


@contextmanager
def signalled(send, number):
    """Each of these yields the words to start perfbpf under, and a way to suspend and resume it."""
    yield (), lambda pid, on: send(pid, number if on else signal.SIGCONT)


@contextmanager
def frozen(controller):
    def freeze(_, on):
        if group.is_version_1:
            (group.folder / "freezer.state").write_text("FROZEN" if on else "THAWED")
        else:
            (group.folder / "cgroup.freeze").write_text(str(int(on)))

    with cgroup(controller) as group:
        yield group.enter, freeze


WAYS = {
    "ctrl_z": lambda: signalled(os.killpg, signal.SIGTSTP),
    "sigstop_to_all": lambda: signalled(send_to_all, signal.SIGSTOP),
    "frozen_cgroup": lambda: frozen(None),
    "frozen_by_version_1": lambda: frozen("freezer"),
}


@contextmanager
def suspended(suspend, pid):
    suspend(pid, True)
    try:
        yield
    finally:
        suspend(pid, False)


@pytest.mark.parametrize("way", WAYS)
def test_a_burst_ends_without_perfbpf_and_sampling_goes_on_after(way):
    with WAYS[way]() as (under, suspend), churning() as patient:
        with profiling(patient.pid, *GENEROUS, under=under) as profile:
            _, is_probed = patient.await_traps()
            caught = 0
            while caught < 3:
                spin_until(is_probed, "a burst")
                with suspended(suspend, profile.profiler.pid):
                    if is_probed():
                        caught += 1
                        time.sleep(BURST_ENDS_S)
                        assert patient.traps() == []
                        patient.check()


@pytest.mark.parametrize("way", WAYS)
def test_pause_probes_and_syscall_hooks_go_within_a_second_and_come_back(way):
    with WAYS[way]() as (under, suspend), collecting() as patient:
        with profiling(patient.pid, "--heap", "off", "--syscalls", "exact", under=under) as profile:
            pid, addresses = profile.profiler.pid, patient.traps()
            links = len(leased_links(pid))
            assert addresses and links == 3
            with suspended(suspend, pid):
                time.sleep(ALL_ENDS_S)
                assert (patient.traps(), leased_links(pid)) == ([], set())
                patient.check()
            wait_until(lambda: len(leased_links(pid)) == links, "the probes to come back")
            for _ in range(20):
                patient.check()
    assert profile["pauses"]["count"] == 20
    assert (profile["syscalls"], profile["syscalls_mode"]) == ([], "off")
    assert BECAUSE in profile["unavailable"]["syscalls"]
    for effect in ("Pauses were not timed", "Syscalls were not counted"):
        assert [note for note in profile["notes"] if effect in note and BECAUSE in note]


def test_sampled_syscalls_are_unavailable_if_the_window_ends_in_a_suspension():
    with WAYS["ctrl_z"]() as (_, suspend), churning() as patient:
        with profiling(patient.pid, "--syscalls", "sampled", until_exit=True) as profile:
            time.sleep(0.5)
            with suspended(suspend, profile.profiler.pid):
                time.sleep(ALL_ENDS_S + 0.5)
                profile.profiler.send_signal(signal.SIGINT)
    assert profile["syscalls"] == [] and BECAUSE in profile["unavailable"]["syscalls"]
    assert not [note for note in profile["notes"] if "counting was off" in note]


def test_counts_that_a_suspension_cut_short_are_not_given_as_whole():
    options = ("--heap", "live", "--no-children", "--request", "uprobe:churning")
    with WAYS["sigstop_to_all"]() as (_, suspend), churning() as patient:
        with profiling(patient.pid, *options, until_exit=True) as profile:
            assert patient.traps()
            with suspended(suspend, profile.profiler.pid):
                time.sleep(ALL_ENDS_S + 0.2)
                assert patient.traps() == []
    assert (profile["heap"]["count"], profile["requests"]) == (None, None)
    assert BECAUSE in profile["unavailable"]["heap.count"]
    assert BECAUSE in profile["unavailable"]["requests"]
    assert "ended early" in profile["notes"][0]
