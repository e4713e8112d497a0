"""The drill in short: the analysis on a recording of every scenario, and a few played live."""

import functools
import json

import pytest

from drill import recordings
from drill.grader import BROKEN, RIGHT, WRONG, Grade, grade, lookup, passes
from drill.scenario import BrokenScenario
from drill.scenarios import SCENARIOS
from drill.stage import play
from harness.paths import workload
from harness.processes import run

LIVE = [
    "memcached_is_stopped",
    "postgres_migration_locks_a_table",
    "haproxy_at_server_maxconn",
    "mosquitto_takes_one_way_messages",
]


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


@pytest.mark.timed
@pytest.mark.parametrize("name", LIVE)
def test_a_live_scenario_is_right(perfbpf, name):
    try:
        stage = play(SCENARIOS[name], perfbpf)
        print(stage.summary)
        graded = grade(SCENARIOS[name], stage.profile, stage.truth)
    except BrokenScenario as failure:
        graded = Grade(BROKEN, [str(failure)])
    assert graded.result == RIGHT, graded.reasons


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
