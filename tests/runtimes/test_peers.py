"""The share of the hottest function, against each language's own profiler in the same run."""

import json
import re
import signal
from collections import Counter
from dataclasses import replace

import pytest
from pytest import approx

from harness import runtimes
from harness.processes import run, spawn
from harness.runtimes import each_version, heavy_share, hot_samples, place
from harness.stacks import staged

MS = 12_000  # at a peer's 100 samples a second, a share's standard error is then 1.3 points
CALLEE = re.compile("heavy|gr..e")


def ours(stage, version):
    rows = hot_samples(stage.profile(), version)
    return heavy_share([row for row in rows if place(row.frames, version, "outer")], version)


def assert_agree(version, found, stacks):
    """`stacks` counts the peer's samples, by a text with their functions.

    Those with neither callee of `outer` are left out: V8's profiler skips a frame in a tenth.
    """
    within = Counter({stack: count for stack, count in stacks.items() if CALLEE.search(stack)})
    theirs = sum(count for stack, count in within.items() if "heavy" in stack) / within.total()
    print(f"PEER {version}: perfbpf {found:.1%}, its own {theirs:.1%} of {within.total()}")
    assert within.total() > 300 and found == approx(theirs, abs=0.05)


@pytest.mark.parametrize(
    "version",
    [each for each in runtimes.OTHERS if re.fullmatch(r"python-3\.(9|1[0-4])", str(each))],
    ids=str,
)
def test_py_spy(version, tmp_path):
    output = tmp_path / "folded"
    spy = [f"{runtimes.FOLDER}/py-spy/bin/py-spy", "record", "-f", "raw", "-r", 250, "-o", output]
    with staged(*version.command(), MS // 2) as stage:
        with spawn(*spy, "-p", stage.pid) as peer:
            found = ours(stage, version)
            peer.send_signal(signal.SIGINT)
            peer.wait()
    rows = [line.rsplit(" ", 1) for line in output.read_text().splitlines()]
    assert_agree(version, found, {stack: int(count) for stack, count in rows})


@each_version("java")
def test_flight_recorder(version, tmp_path):
    tools, output = version.program.removesuffix("java"), tmp_path / "recording.jfr"
    command = [word for word in version.command() if word != "-XX:-UsePerfData"]
    with staged(*command, MS) as stage:
        run(f"{tools}jcmd", stage.pid, "JFR.start", "name=peer", "settings=profile")
        found = ours(stage, version)
        run(f"{tools}jcmd", stage.pid, "JFR.dump", "name=peer", f"filename={output}")
    options = ["--events", "jdk.ExecutionSample", "--stack-depth", 64]
    events = run(f"{tools}jfr", "print", *options, output).stdout.split("jdk.ExecutionSample")
    assert_agree(version, found, Counter(events))


@each_version("go")
def test_pprof(version, tmp_path):
    with staged(*version.command(), MS, tmp_path / "cpu.pprof") as stage:
        found = ours(stage, version)
    text = run("go", "tool", "pprof", "-traces", "-sample_index=samples", tmp_path / "cpu.pprof")
    stacks = Counter()
    for trace in re.split(r"-+\+-+", text.stdout)[1:-1]:
        stacks[trace] += int(trace.split()[0])
    assert_agree(version, found, stacks)


@each_version("node")
def test_cpu_prof(version, tmp_path):
    """V8's profiler credits much of an inlined function to its caller, so nothing is inlined.

    That of Node 18 is still up to four points below the truth, which leaves little to chance.
    """
    flags = ("--cpu-prof", "--cpu-prof-name=peer", "--no-turbo-inlining")
    if "--maglev-inlining " in run(version.program, "--v8-options").stdout:
        flags += ("--no-maglev-inlining",)
    with staged(*replace(version, flags=flags).command(), 2 * MS, cwd=tmp_path) as stage:
        found = ours(stage, version)
        stage.process.stdin.close()
        stage.process.wait()
    peer = json.loads((tmp_path / "peer").read_text())
    stacks = {1: ""}
    for row in peer["nodes"]:
        stacks[row["id"]] += " " + row["callFrame"]["functionName"]
        stacks |= dict.fromkeys(row.get("children", []), stacks[row["id"]])
    assert_agree(version, found, Counter(stacks[sample] for sample in peer["samples"]))
