"""-i prints a line for each interval, and the lines add up to the window."""

import json
import subprocess

import jsonschema
import pytest
from pytest import approx

from harness import servers
from harness.loads import connect, round_trip
from harness.paths import PERFBPF, SCHEMA
from harness.processes import TIMEOUT_S, batch, read_line, run, spawn
from harness.profiler import parse_profile, profiling
from harness.truth import life_s

PING, PONG = b"PING\r\n", b"+PONG\r\n"


def parse_lines(text):
    schema = {"$defs": json.loads(SCHEMA.read_text())["$defs"], "$ref": "#/$defs/interval_line"}
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        jsonschema.Draft202012Validator(schema).validate(line)
    return lines


def test_json_lines_come_at_once_and_add_up_to_the_window():
    early, sent = "", 0
    with servers.redis() as redis, connect(redis.address) as client:
        with profiling(redis.pid, "-i", "100ms", "--json") as profile:
            for _ in range(5):
                early += read_line(profile.profiler.stdout)
                for _ in range(1500):
                    round_trip(client, PING, PONG)
                    sent += 1
    lines = parse_lines(early + profile.stdout)
    counts = [line["requests"]["count"] for line in lines if line["requests"]]
    assert sum(counts) == profile["requests"]["count"] == sent
    ends_s = [line["start_s"] + line["seconds"] for line in lines]
    assert [line["start_s"] for line in lines] == approx([0, *ends_s[:-1]])
    assert ends_s[-1] == approx(profile["window"]["seconds"])
    assert sum(line["cpu"]["seconds"] for line in lines) == approx(
        profile["cpu"]["seconds"], rel=0.02, abs=0.005
    )
    assert sum(map(life_s, lines)) == approx(life_s(profile), rel=0.01)


def test_text_lines_repeat_their_titles_and_precede_the_report():
    text = ""
    with batch() as job, profiling(job.pid, "-i", "100ms") as profile:
        for _ in range(23):
            text += read_line(profile.profiler.stdout)
    table, report = (text + profile.stdout).split("\n\n", 1)
    rows = [row.split() for row in table.splitlines()]
    assert rows[0][:3] == ["time", "U", "requests"] and rows[21] == rows[0]
    assert {(row[2], row[-1]) for row in rows[1:21]} == {("0", "idle")}
    assert float(rows[-1][0]) == approx(profile["window"]["seconds"], abs=0.006)
    assert "IDLE" in report


def test_a_reader_that_leaves_ends_the_window_and_the_profile_is_saved(tmp_path):
    saved, pipes = tmp_path / "p.json", {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with batch() as job:
        with spawn(PERFBPF, "-p", job.pid, "-d", 0, "-i", 0.1, "-o", saved, **pipes) as profiler:
            assert "verdict" in read_line(profiler.stdout)
            profiler.stdout.close()
            assert profiler.wait(TIMEOUT_S) == 0
            assert b"cannot" not in profiler.stderr.read()
    assert parse_profile(saved.read_text())["window"]["seconds"] >= 0.1


def test_a_command_shorter_than_the_interval_gets_one_line_and_no_share_of_stdout():
    result = run(PERFBPF, "-i", "1h", "--json", "--", "echo", "hello")
    (line,) = parse_lines(result.stdout)
    assert line["cpu"]["seconds"] > 0
    assert "hello" in result.stderr


@pytest.mark.parametrize(
    "options, advice",
    [
        (["-i", "99ms"], "from 100ms"),
        (["-i", "often"], "not an interval"),
        *((["-i", "1", "--format", name], f"not {name}") for name in ("pprof", "folded", "html")),
    ],
)
def test_what_cannot_be_printed_by_interval_is_refused(options, advice):
    result = run(PERFBPF, *options, "--", "true", check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert advice in result.stderr
