"""The suite's own rule on repeats, with a spinning process as the disturbance."""

import os
import shutil
import sys

import pytest

from harness.paths import ROOT
from harness.processes import batch, run

FAILING_ONCE = """
import os, signal, time
import pytest
from harness import disturbance
from harness.processes import run

disturbance.LONGEST_WAIT_S = 1
tried = set()

def is_first(name):
    time.sleep(0.1)
    return not (name in tried or tried.add(name))

def test_unmarked():
    assert (2.0 if is_first("unmarked") else 1.0) < 1.5

@pytest.mark.timed
def test_count():
    assert (99 if is_first("count") else 100) == pytest.approx(100, rel=0.001)

@pytest.mark.timed
def test_loss():
    assert not is_first("loss")

@pytest.mark.timed
def test_crash():
    run("false" if is_first("crash") else "true")

@pytest.mark.timed
def test_time():
    seconds = 2.0 if is_first("time") else 1.0
    os.kill(int(os.environ["SPINNER"]), signal.SIGSTOP)
    assert seconds < 1.5
"""


@pytest.mark.alone
def test_a_disturbance_repeats_only_a_comparison_of_times(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_once.py").write_text(FAILING_ONCE)
    with batch() as spinner:
        spinner.start("spin", 60_000)
        names = {"SPINNER": str(spinner.pid), "PYTHONPATH": str(ROOT / "tests/system")}
        command = (sys.executable, "-m", "pytest", "-rA", "--tb=no")
        text = run(*command, cwd=tmp_path, env=os.environ | names, check=False).stdout
    outcomes = {" ".join(line.split()[:2]) for line in text.splitlines() if "::test_" in line}
    assert outcomes == {
        "FAILED test_once.py::test_unmarked",
        "FAILED test_once.py::test_count",
        "FAILED test_once.py::test_loss",
        "FAILED test_once.py::test_crash",
        "REPEATED test_once.py::test_time:",
        "PASSED test_once.py::test_time",
    }
