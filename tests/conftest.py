"""Which tests need the CPUs to themselves, and the one case in which a test is run again."""

import inspect
import traceback
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.disturbance import MOST_TAKEN, Meter, await_calm  # noqa: E402

MOST_TRIES = 3
# What fails in these is a crash, a hang or a bad profile.
RUNNERS = {"processes.py", "profiler.py"}
compared = []  # the pairs of values in the assertion that has just failed
repeats = []


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: no other test may run beside it")
    config.addinivalue_line("markers", "timed: alone, and compares times, so it may be repeated")


def pytest_assertrepr_compare(left, right):
    compared.append((left, right))


def is_count(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return any(map(is_count, value))
    return isinstance(value, int)


def is_about_time(failure):
    place = Path(traceback.extract_tb(failure.__traceback__)[-1].filename)
    counts = any(is_count(left) and not isinstance(right, float) for left, right in compared)
    return bool(compared) and not counts and place.name not in RUNNERS


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("timed"):
        return None
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    for tries in range(1, MOST_TRIES + 1):
        meter = Meter()
        compared.clear()
        try:
            test(**arguments)
            return True
        except AssertionError as failure:
            taken = meter.taken()
            print(f"Others took {taken:.0%} of a CPU.")
            if not is_about_time(failure) or taken <= MOST_TAKEN or tries == MOST_TRIES:
                raise
            said = str(failure).partition("\n")[0]
            repeats.append(f"{pyfuncitem.nodeid}: others took {taken:.0%} of a CPU; {said}")
        await_calm()


def pytest_terminal_summary(terminalreporter):
    for repeat in repeats:
        terminalreporter.write_line(f"REPEATED {repeat}")
