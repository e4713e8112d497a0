"""No mode changes the result of a program that return probes would break."""

import re

import pytest

from harness.heap import site
from harness.paths import workload
from harness.processes import run
from harness.profiler import profile_of

# The command, and how often its function `working` allocates.
PROGRAMS = {
    "go": (("heap_go",), 800),
    "fibers_exceptions_longjmp": (("heap_fragile", "fibers", "exceptions", "longjmp"), 600),
    "seccomp_filter": (("heap_fragile", "seccomp_filter"), 200),
    "seccomp_strict": (("heap_fragile", "seccomp_strict"), 200),
}


def results(output):
    return re.findall(r"^result of .*", output, re.M)


@pytest.mark.parametrize("mode", ["sampled", "exact", "live"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_the_result_is_unchanged(program, mode):
    (name, *scenes), count = PROGRAMS[program]
    expected = results(run(workload(name), *scenes).stdout)

    # Bursts come at random, and a run that met none proves nothing.
    for _ in range(12):
        profile = profile_of("--heap", mode, "--heap-budget", 20, "--", workload(name), *scenes)
        assert profile.status == 0, profile.stderr
        assert results(profile.stdout) == expected != []
        if profile["heap"]["observed"]:
            break

    assert profile["heap"]["observed"] > 0
    if mode != "sampled":
        assert site(profile, "working")["count"] == count
