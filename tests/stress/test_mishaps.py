"""perfbpf itself is stopped, killed, or left with nowhere to write."""

import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from harness.heap import size_classes
from harness.probes import churning
from harness.processes import read_line, spawn
from harness.profiler import parse_profile
from harness.truth import cpu_s
from ordeal import EARLIER, SCALE, main_thread_held, profiling, stop

GENEROUS_BURSTS = ("--heap", "sampled", "--heap-budget", 20)


def test_rings_that_fill_while_perfbpf_is_busy_lose_only_what_it_says(storm):
    threads = 6000 * SCALE
    with profiling(storm.pid, "-F", 4999, "--heap", "exact") as profiler:
        with main_thread_held(profiler.pid):
            storm.do("milliseconds", 1000 * SCALE)  # longer than a lease
            storm.do("threads", threads)
            storm.do("blocks", 1000)
            storm.do("causes", 100)
        profile = profiler.finish()
    lost = profile["lost"]
    assert lost["samples"] and lost["thread_exits"] and lost["wait_stacks"]
    assert sum(thread["count"] for thread in profile.threads) + lost["thread_exits"] == 1 + threads
    assert profile["cpu_profile"]["count"] + lost["samples"] > 0.9 * 4999 * SCALE
    assert size_classes(profile["heap"])[32] == 1000


@pytest.mark.parametrize("heap", [GENEROUS_BURSTS, ("--heap", "exact")], ids=lambda heap: heap[1])
def test_sigkill_with_probes_in_the_allocator_takes_them_out(heap):
    with churning() as patient, profiling(patient.pid, *heap) as profiler:
        patient.await_traps()
        profiler.descriptors()
        profiler.kill()
        assert patient.traps() == []
        patient.check()


def test_allocations_that_perfbpf_sleeps_through_are_not_scaled_into_a_wrong_count(storm):
    with profiling(storm.pid, *GENEROUS_BURSTS) as profiler:
        before_s = cpu_s(storm.pid)
        time.sleep(1)  # for bursts, which see nothing
        stop(profiler.pid)
        time.sleep(1)
        storm.do("blocks", 100_000 * SCALE)
        used_s = cpu_s(storm.pid) - before_s
        profile = profiler.finish()
    assert profile["cpu"]["seconds"] == approx(used_s, rel=0.05)
    assert profile["heap"]["count"] is None
    assert "suspended" in profile["unavailable"]["heap.count"]


def test_a_disk_that_fills_during_the_window_keeps_the_earlier_file(storm, tmp_path):
    script = 'mount -t tmpfs -o size=256k small "$0" && echo mounted && exec sleep 600'
    with spawn("unshare", "--mount", "sh", "-c", script, tmp_path, stdout=subprocess.PIPE) as owner:
        assert read_line(owner.stdout) == "mounted\n"
        disk = Path(f"/proc/{owner.pid}/root{tmp_path}")
        with profiling(storm.pid, folder=tmp_path, mounts_of=owner.pid) as run:
            with pytest.raises(OSError) as full:
                (disk / "ballast").write_bytes(bytes(2**20))
            assert full.value.errno == errno.ENOSPC
            storm.do("milliseconds", 100)
            run.process.send_signal(signal.SIGINT)
            assert run.wait() == 2
            assert "No space left on device" in run.errors
            assert run.output.read_text() == EARLIER


def test_a_closed_pipe_does_not_cost_the_profile(storm):
    reader, writer = os.pipe()
    with profiling(storm.pid, stdout=writer) as profiler:
        os.close(reader)
        os.close(writer)
        storm.do("milliseconds", 100)
        profiler.process.send_signal(signal.SIGINT)
        assert profiler.wait() >= 0, "a signal ended it"
        assert parse_profile(profiler.output.read_text())["cpu"]["seconds"] == approx(0.1, rel=0.1)
