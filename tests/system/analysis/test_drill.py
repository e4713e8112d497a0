"""The drill in short: the analysis on a recording of every scenario, and a few played live."""

import functools
import json

import pytest

from drill import recordings
from drill.grader import BROKEN, RIGHT, WRONG, Grade, grade, passes
from drill.scenario import BrokenScenario
from drill.scenarios import SCENARIOS
from drill.stage import play
from harness.paths import workload
from harness.processes import run

LIVE = [
    "memcached_is_stopped",
    "redis_sleeps_at_full_speed",
    "haproxy_at_server_maxconn",
    "mosquitto_takes_one_way_messages",
]


@functools.cache
def regrade(name):
    profile, truth = recordings.load(SCENARIOS[name])
    analyzed = run(workload("reanalyze"), stdin=None, input=json.dumps(profile)).stdout
    return grade(SCENARIOS[name], json.loads(analyzed), truth)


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
