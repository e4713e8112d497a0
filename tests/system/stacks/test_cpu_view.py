"""The CPU view and the exports: they agree with each other, and need only the saved profile."""

import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest
from pytest import approx

from harness import servers
from harness.exports import assert_inert, folded, pprof
from harness.loads import closed_loop
from harness.paths import PERFBPF, workload
from harness.processes import run
from harness.profiler import parse_profile, profiling
from harness.stacks import FAST, JIT_RANGE, SCENE_MS, jit_map, marked_line, report, samples
from harness.stacks import share, staged

VIEWS = (["--view", "cpu"], ["--format", "folded"], ["--format", "pprof"], ["--json"], [])
SPLIT = {"computing": 50, "sorting": 30, "filling": 20}
PLACEHOLDER = b"a_name_that_is_long_enough_to_overwrite"
HOSTILE_FUNCTION = b"evil;fn\nforged 9\x1b[31m</script>\xff\xc2\x9b"
HOSTILE_THREAD = b"e;\n\x1b</script>\xff"
TABLE_ROW = r"^ *<?([\d.]+)% +\S+ +([\d.]+)% +[\d.]+ \S+ +(\S+)"  # self, kernel, total, time, name


def record(saved, *command):
    """Returns the CPU view, as printed at the end of the window."""
    quiet = ["sh", "-c", 'exec "$@" >/dev/null', "sh"]
    return run(PERFBPF, *FAST, "--view", "cpu", "-o", saved, "--", *quiet, *command).stdout


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    app, saved = shutil.copy(workload("stacks"), folder / "app"), folder / "profile.json"
    text = record(saved, app, "split", 1500)
    return SimpleNamespace(app=app, saved=saved, text=text, rows=samples(load(saved)))


def load(saved):
    return parse_profile(saved.read_text())


def pprof_percents(saved):
    """Self and total, by function."""
    top = pprof(saved, "-top", "-nodefraction=0")
    rows = re.findall(r"^ *\S+ +([\d.]+)% +\S+ +\S+ +([\d.]+)% +(.*?)(?: \(inline\))?$", top, re.M)
    return {name: (float(own), float(total)) for own, total, name in rows}


def text_percents(text, function):
    """Self and total, from the first table row for the function."""
    for own, total, name in re.findall(TABLE_ROW, text, re.M):
        if name == function:
            return float(own), float(total)
    pytest.fail(f"no row for {function}:\n{text}")


def test_the_view_shows_the_split_with_the_hottest_line(split):
    for function, percent in SPLIT.items():
        assert text_percents(split.text, function)[1] == approx(percent, abs=3)
    assert text_percents(split.text, "hot") == approx((50, 50), abs=3)
    assert f"stacks.c:{marked_line('stacks.c', 'hot')}" in split.text


def test_the_summary_names_the_hottest_function(split):
    assert re.search(r"\bhot\b", report(split.saved).decode())


def test_go_tool_pprof_agrees_with_the_text(split):
    theirs = pprof_percents(split.saved)
    for function in "hot", *SPLIT:
        assert theirs[function] == approx(text_percents(split.text, function), abs=0.51)
        counted = share(split.rows, lambda row: row.passes(function))
        assert theirs[function][1] == approx(counted * 100, abs=0.05)
    assert f"stacks.c:{marked_line('stacks.c', 'hot')}" in pprof(split.saved, "-top", "-lines")


def test_folded_weights_are_microseconds_of_cpu(split):
    lines = folded(split.saved)
    all_us = sum(us for _, us in lines)
    assert all_us == approx(1_500_000, rel=0.15)
    for function, percent in SPLIT.items():
        path = f";main;split;{function};"
        us = sum(us for frames, us in lines if path in ";".join(frames) + ";")
        assert us / all_us * 100 == approx(percent, abs=3)


def test_a_saved_profile_gives_the_same_views_without_the_binary(split):
    before = [report(split.saved, *view) for view in VIEWS]
    os.unlink(split.app)
    assert [report(split.saved, *view) for view in VIEWS] == before
    assert before[0].decode() == split.text


def test_cpu_per_request_of_a_function():
    with servers.known() as server, profiling(server.pid, *FAST, "--view", "cpu") as profile:
        closed_loop(server.address, b"compute 5000\n", each=100)
    (row,) = [row for row in profile["cpu_profile"]["functions"] if row["function"] == "compute_us"]
    assert row["total_ms_per_request"] == approx(5, rel=0.1)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    app, saved = folder / "app", folder / "profile.json"
    image = workload("stacks").read_bytes()
    app.write_bytes(image.replace(PLACEHOLDER, HOSTILE_FUNCTION.ljust(len(PLACEHOLDER), b"_")))
    app.chmod(0o755)
    record(saved, app, "thread", SCENE_MS, os.fsdecode(HOSTILE_THREAD))
    return saved


def test_hostile_names_stay_text_in_the_terminal(hostile):
    assert_inert(report(hostile))
    assert re.search("evil.*forged.*</script>", assert_inert(report(hostile, "--view", "cpu")))


def test_hostile_names_survive_in_json(hostile):
    profile = parse_profile(report(hostile, "--json").decode())
    function = HOSTILE_FUNCTION.decode(errors="replace")
    assert any(frame["function"].startswith(function) for frame in profile["frames"])
    assert HOSTILE_THREAD.decode(errors="replace") in [row["name"] for row in profile.threads]


def test_hostile_names_forge_no_folded_frame_or_line(hostile):
    assert_inert(report(hostile, "--format", "folded"))
    frames, us = max(folded(hostile), key=lambda line: line[1])
    assert us > SCENE_MS * 1000 / 2
    assert re.fullmatch("evil.*fn.*forged.*</script>.*", frames[frames.index("outer") - 1])
    assert not any(frame.endswith("</script>\ufffd") and frame[0] != "e" for frame in frames)


def test_hostile_names_stay_text_in_pprof(hostile):
    """pprof prints names as they are, so the export must not arm them."""
    assert_inert(pprof(hostile, "-raw").encode())
    (total,) = [total for name, (_, total) in pprof_percents(hostile).items() if "evil" in name]
    assert total > 90


def test_a_hostile_name_in_a_jit_map_stays_text(tmp_path):
    with staged(workload("stacks"), "jit", SCENE_MS) as stage, jit_map(stage.pid) as path:
        path.write_bytes(JIT_RANGE.encode() + b" " + HOSTILE_FUNCTION.replace(b"\n", b"\b") + b"\n")
        profile = stage.profile()
    saved = tmp_path / "profile.json"
    saved.write_text(json.dumps(profile))
    for view in VIEWS[:2]:
        assert re.search("evil.*forged.*</script>", assert_inert(report(saved, *view)))
