"""--view heap and --view live, in each format, from a saved profile."""

import json
import re
from collections import Counter

import pytest

from harness.exports import folded, pprof
from harness.heap import LIVE, launched
from harness.stacks import marked_line, report

# Bytes, of the scene brief_leak.
KNOWN = {
    "heap": {"by_malloc": 3200000, "filling_once": 1000000, "replacing": 600000, "leaking": 20000},
    "live": {"filling_once": 1000000, "replacing": 300000, "leaking": 20000},
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("heap") / "profile.json"
    path.write_text(json.dumps(launched("brief_leak", *LIVE)))
    return path


def test_the_summary_names_the_top_site(saved):
    assert "by_malloc" in report(saved).decode()


@pytest.mark.parametrize("view", KNOWN)
def test_text_names_every_site(saved, view):
    text = report(saved, "--view", view).decode()

    assert [name for name in KNOWN[view] if name not in text] == []
    assert view == "live" or f"heap.c:{marked_line('heap.c', 'malloc')}" in text


@pytest.mark.parametrize("view", KNOWN)
def test_folded_weighs_whole_stacks_in_bytes(saved, view):
    weights = Counter()
    for frames, size in folded(saved, view):
        (function,) = set(frames) & KNOWN["heap"].keys()
        weights[function] += size
        assert frames[-4:] == ["main", "brief_leak", "leak_for", function]

    assert weights == KNOWN[view]


@pytest.mark.parametrize("view", KNOWN)
def test_go_tool_pprof_reads_the_same_bytes(saved, view):
    top = pprof(saved, "-top", "-unit=B", "-nodefraction=0", view=view)

    rows = re.findall(r"^\s*([1-9]\d*)B .* (\S+)$", top, re.M)
    assert {function: int(size) for size, function in rows} == KNOWN[view], top
