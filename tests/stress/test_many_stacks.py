"""A target whose every sample has a stack of its own."""

import json
from collections import Counter

from pytest import approx

from harness.paths import PERFBPF, workload
from harness.processes import run
from harness.profiler import Profile
from harness.stacks import samples, total


def test_a_hundred_thousand_distinct_stacks_are_neither_merged_nor_invented(tmp_path):
    hz, saved, output = 10_000, tmp_path / "profile.json", tmp_path / "visited"
    command = ["sh", "-c", 'exec "$0" 7500 >"$1"', workload("stacks_many"), output]
    run(PERFBPF, "-F", hz, "-o", saved, "--", *command)
    profile = Profile(json.loads(saved.read_text()))  # validation would take half a minute
    rows, visited = samples(profile), int(output.read_text())

    seen, visitor = Counter(), {}
    for row in rows:
        if row.names[:1] == ["leaf"]:
            digits = "".join(name[-1] for name in row.names if name.startswith("digit_"))
            assert len(digits) == 10 and row.whole, row.names
            number, check = divmod(int(digits), 100)
            assert number < visited and number % 97 == check, row.names
            # One thread visits each number, so every second merge would show here.
            assert visitor.setdefault(number, row.tid) == row.tid
            seen[number] += row.count

    dropped = sum(profile["lost"].values())
    assert total(rows) + dropped == approx(profile["cpu"]["seconds"] * hz, rel=0.15)
    assert len(seen) + dropped >= 100_000 and len(seen) >= 20_000, profile["lost"]
    assert len(set(visitor.values())) == 2
    # A visit is far shorter than the sampling period, but a CPU's two timers can fire together.
    assert sum(count for count in seen.values() if count > 2) <= 0.005 * len(seen)
