"""A few scenarios of the drill, played live."""

import pytest

from drill.grader import BROKEN, RIGHT, Grade, grade
from drill.scenario import BrokenScenario
from drill.scenarios import SCENARIOS
from drill.stage import play
from harness.paths import PERFBPF

LIVE = [
    "memcached_is_stopped",
    "postgres_migration_locks_a_table",
    "haproxy_at_server_maxconn",
    "mosquitto_takes_one_way_messages",
    "flask_sleeps_under_a_lock",
    "asyncio_loop_is_blocked_by_a_report",
    "express_hashes_passwords_on_the_loop",
    "tomcat_sleeps_under_a_monitor",
    "php_is_out_of_children",
    "puma_threads_compute_under_the_gvl",
]


@pytest.mark.timed
@pytest.mark.parametrize("name", LIVE)
def test_a_live_scenario_is_right(name):
    try:
        stage = play(SCENARIOS[name], PERFBPF)
        print(stage.summary)
        graded = grade(SCENARIOS[name], stage.profile, stage.truth)
    except BrokenScenario as failure:
        graded = Grade(BROKEN, [str(failure)])
    assert graded.result == RIGHT, graded.reasons
