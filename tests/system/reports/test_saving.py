"""-o with a name that is no ordinary file, or that promises another format."""

import gzip
import json
import os
import re

import pytest

from harness.processes import run
from harness.profiler import parse_profile

QUICK = ["--heap", "off", "--pauses", "off"]


@pytest.mark.parametrize("name", ["/dev/stdout", "-"])
def test_a_profile_saved_to_stdout_has_it_alone(perfbpf, name):
    result = run(perfbpf, *QUICK, "-o", name, "--budget", "window.seconds>0", "--", "echo", "hello")
    assert parse_profile(result.stdout)["target"]["name"] == "echo"
    assert re.search(r"^hello\n.*^Trust .*^PASSED", result.stderr, re.M | re.S)
    assert "perfbpf report" not in result.stderr


def test_json_that_is_also_saved_to_stdout_comes_once(perfbpf):
    parse_profile(run(perfbpf, *QUICK, "-o", "/dev/stdout", "--json", "--", "true").stdout)


def test_beside_another_format_only_a_named_device_gets_the_profile(perfbpf):
    folded = [perfbpf, *QUICK, "--format", "folded", "--view", "wall", "-o"]
    output = run(*folded, "/dev/stdout", "--", "sleep", 0.1).stdout
    profile, end = json.JSONDecoder().raw_decode(output)
    assert profile["target"]["name"] == "sleep"
    assert re.search(r"^sleep;.* \d+$", output[end:], re.M)
    refused = run(*folded, "-", "--", "true", check=False)
    assert refused.returncode == 2 and "cannot both go to stdout" in refused.stderr


def test_a_stream_is_not_offered_for_a_second_reading(perfbpf):
    profile = run(perfbpf, *QUICK, "--json", "--", "true").stdout
    report = run(perfbpf, "report", "/dev/stdin", input=profile, stdin=None).stdout
    assert "Next " in report and "/dev/stdin" not in report


@pytest.mark.parametrize(
    "name, start", [("it's a.HTML", b"<!doctype html"), ("cpu.pb.gz", b"\x1f\x8b")]
)
def test_another_formats_name_gets_the_profile_and_the_command(perfbpf, tmp_path, name, start):
    note = run(perfbpf, *QUICK, "-o", name, "--", "true", cwd=tmp_path).stderr.splitlines()[-1]
    path = f"{perfbpf.parent}:{os.environ['PATH']}"
    run("sh", "-c", note.partition(" run: ")[2], cwd=tmp_path, env={"PATH": path})

    saved = (tmp_path / name).read_bytes()
    assert json.loads(gzip.decompress(saved) if name.endswith(".gz") else saved)["format"] == 1
    (made,) = [file for file in tmp_path.iterdir() if file.name != name]
    assert made.read_bytes().lower().startswith(start)
