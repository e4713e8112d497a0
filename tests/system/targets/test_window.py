"""What opens and closes the window, and what the terminal shows meanwhile."""

import os
import pty
import subprocess
import time
from contextlib import suppress

import pytest
from pytest import approx

from harness.processes import TIMEOUT_S, batch, run, spawn
from harness.profiler import WINDOW_OPEN, parse_profile, profile_of, profiling


@pytest.mark.parametrize("duration, seconds", [("1", 1), ("0.7", 0.7), ("500ms", 0.5)])
@pytest.mark.timed
def test_duration_closes_the_window(duration, seconds):
    with batch() as job:
        profile = profile_of("-p", job.pid, "-d", duration)
        assert job.process.poll() is None
    assert profile.status == 0
    assert profile["window"]["ended_by"] == "duration"
    assert seconds * 0.99 <= profile["window"]["seconds"] < seconds + 0.15


@pytest.mark.timed
def test_ctrl_c_ends_early_and_still_reports():
    with batch() as job, profiling(job.pid, "-d", 60) as profile:
        opened = time.time()
        job.do("spin", 300)
        elapsed_s = time.time() - opened
    assert profile["window"]["ended_by"] == "signal"
    assert profile["window"]["seconds"] == approx(elapsed_s, abs=0.15)
    assert profile["window"]["start_unix_s"] == approx(opened, abs=0.15)
    assert "BUSY" in profile.stdout


def test_exit_of_the_target_closes_the_window():
    with batch() as job, profiling(job.pid, until_exit=True) as profile:
        job.do("spin", 200)
        job.exit()
    assert profile["window"]["ended_by"] == "exit"
    assert profile["cpu"]["seconds"] == approx(0.2, rel=0.05)


def test_window_stays_open_until_the_last_target_exits():
    with batch() as first, batch() as last:
        with profiling([first.pid, last.pid], until_exit=True) as profile:
            first.exit()
            last.do("spin", 400)
            last.exit()
    assert profile["cpu"]["seconds"] == approx(0.4, rel=0.05)


def test_json_is_all_that_goes_to_stdout(perfbpf):
    with batch() as job:
        result = run(perfbpf, "-p", job.pid, "-d", "200ms", "--json")
    assert parse_profile(result.stdout).pids == {job.pid}


def test_no_progress_bar_off_a_terminal():
    with batch() as job:
        profile = profile_of("-p", job.pid, "-d", 1)
    (line,) = profile.stderr.splitlines()
    assert line.startswith(WINDOW_OPEN)
    assert "\x1b" not in profile.stderr + profile.stdout


def test_progress_bar_is_redrawn_on_a_terminal(perfbpf):
    screen, terminal = pty.openpty()
    shown = b""
    options = {"stdout": subprocess.DEVNULL, "stderr": terminal}
    with batch() as job, spawn(perfbpf, "-p", job.pid, "-d", 1.5, **options) as process:
        os.close(terminal)
        with open(screen, "rb", buffering=0) as output, suppress(OSError):  # EIO is a pty's end
            while chunk := output.read(4096):
                shown += chunk
        assert process.wait(TIMEOUT_S) == 0
    opening, progress = shown.decode().split("\r\n", 1)
    assert opening.startswith(WINDOW_OPEN)
    assert len(set(progress.split("\r"))) > 3
