"""The drill's grader can fail an answer in each of its parts."""

import pytest

from drill.grader import BROKEN, RIGHT, UNDECIDED, WRONG, grade, passes
from drill.scenarios import SCENARIOS

TRUTH = {"debit": 25, "credit": 36}


def deadlock(health="hung", causes=("deadlock", "hung"), lines=(25, 36), waiting=6):
    return {
        "verdict": {"health": health, "text": ""},
        "findings": [{"id": cause, "advice": "ledger.c:36"} for cause in causes],
        "hang": {"waiting": waiting, "threads": [{"file": "ledger.c", "line": n} for n in lines]},
    }


@pytest.mark.parametrize(
    "answer, result",
    [
        ({}, RIGHT),
        ({"health": "saturated"}, WRONG),
        ({"health": None}, UNDECIDED),
        ({"health": None, "causes": []}, UNDECIDED),
        ({"health": None, "causes": ["long_wait"]}, WRONG),
        ({"causes": []}, WRONG),
        ({"causes": ["hung", "deadlock"]}, WRONG),
        ({"lines": [25, 360]}, WRONG),
        ({"waiting": 5}, WRONG),
        ({"waiting": None}, UNDECIDED),
    ],
)
def test_an_incident_is_right_only_in_all_its_parts(answer, result):
    assert grade(SCENARIOS["mariadb_plugin_deadlocks"], deadlock(**answer), TRUTH).result == result


@pytest.mark.parametrize("causes, result", [(["tiny_io"], RIGHT), (["tiny_io", "stall"], WRONG)])
def test_a_lookalike_is_wrong_with_an_alarm_at_any_rank(causes, result):
    profile = deadlock("healthy", causes)
    assert grade(SCENARIOS["memcached_takes_bursts"], profile, {}).result == result


def test_the_drill_passes_with_nine_in_ten_right_and_none_wrong():
    assert passes([RIGHT] * 9 + [UNDECIDED])
    assert not passes([RIGHT] * 8 + [UNDECIDED])
    assert not passes([RIGHT] * 99 + [WRONG])
    assert not passes([RIGHT] * 99 + [BROKEN])
