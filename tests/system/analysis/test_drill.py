"""The drill in short: the analysis on a recording of every scenario."""

import functools
import json

import pytest

from drill import recordings
from drill.grader import WRONG, grade, lookup, passes
from drill.scenarios import SCENARIOS
from harness.paths import workload
from harness.processes import run


def reanalyze(profile):
    return json.loads(run(workload("reanalyze"), stdin=None, input=json.dumps(profile)).stdout)


@functools.cache
def regrade(name):
    profile, truth = recordings.load(SCENARIOS[name])
    return grade(SCENARIOS[name], reanalyze(profile), truth)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_analysis_of_a_recorded_scenario_is_not_wrong(name):
    assert regrade(name).result != WRONG, regrade(name).reasons


def test_nine_in_ten_recorded_scenarios_are_right():
    doubts = {name: regrade(name).reasons for name in SCENARIOS if regrade(name).reasons}
    assert passes([regrade(name).result for name in SCENARIOS]), doubts


@pytest.mark.parametrize("factor", [0.8, 1, 1.2])
@pytest.mark.parametrize(
    "check, figure",
    [
        ("utilization", "cpu.seconds"),
        ("littles_law", "requests.count"),
        ("littles_law", "requests.response_ms.mean"),
    ],
)
def test_a_fault_of_a_fifth_in_a_real_profile_fails_its_check(check, figure, factor):
    profile, _ = recordings.load(SCENARIOS["redis_is_at_its_ceiling"])
    path, _, key = figure.rpartition(".")
    owner = lookup(profile, path)
    owner[key] = type(owner[key])(owner[key] * factor)
    assert lookup(reanalyze(profile), f"checks.{check}.ok") == (factor == 1)
