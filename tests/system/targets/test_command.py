"""`perfbpf -- COMMAND`: from the first instruction to the exit."""

import re
import signal

import pytest
from pytest import approx

from harness.paths import workload
from harness.processes import run
from harness.profiler import profile_of
from harness.truth import life_s


@pytest.mark.parametrize("status", [0, 7])
def test_exit_status_is_the_commands(status):
    profile = profile_of("--", workload("batch"), "exit", status)
    assert profile.status == status
    assert (profile["target"]["kind"], profile["target"]["name"]) == ("command", "batch")
    assert profile["window"]["ended_by"] == "exit"


def test_killed_command_has_the_status_that_a_shell_gives():
    assert profile_of("--", "sh", "-c", "kill -TERM $$").status == 128 + signal.SIGTERM


def test_missing_command_is_exit_127(perfbpf, tmp_path):
    result = run(perfbpf, "-o", tmp_path / "saved.json", "--", tmp_path / "absent", check=False)
    assert result.returncode == 127
    (line,) = result.stderr.splitlines()
    assert "absent" in line
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.timed
def test_cpu_time_is_what_getrusage_says():
    profile = profile_of("--", workload("batch"), "spin", 500, "rusage", 0)
    rusage_s = int(re.search(r"rusage_us (\d+)", profile.stdout)[1]) / 1e6
    assert profile["cpu"]["seconds"] == approx(rusage_s, rel=0.02)
    assert profile["verdict"]["kind"] == "busy"


@pytest.mark.timed
def test_command_that_mostly_sleeps_is_blocked():
    profile = profile_of("--", workload("batch"), "spin", 100, "sleep", 1000)
    assert profile["verdict"]["kind"] == "blocked"
    assert profile["time"]["blocked_by_s"]["sleep"] == approx(1, rel=0.05)
    assert life_s(profile) == approx(profile["window"]["seconds"], rel=0.01)


@pytest.mark.timed
def test_waiting_for_a_child_is_idle():
    profile = profile_of("--", workload("batch"), "fork", 300)
    child, parent = profile["processes"]
    assert child["cpu"]["seconds"] == approx(0.3, rel=0.05)
    assert parent["time"]["idle_s"] > 0.29
    assert profile["verdict"]["kind"] == "busy"
