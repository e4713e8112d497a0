"""perfbpf report, wrong usage, and files that are not profiles. Nothing here needs root."""

import gzip
import json
import os
import re
import subprocess

import jsonschema
import pytest

from harness.paths import ROOT

SAMPLE = (ROOT / "tests/fuzz/seeds/load/server.json").read_bytes()
SCHEMA = json.loads((ROOT / "docs/profile.schema.json").read_text())
# Above the kernel's largest PID, so that a usage error that slipped through profiles nothing.
NO_PID = "99999999"


def run(perfbpf, *args, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([perfbpf, *args], stderr=subprocess.PIPE, timeout=60, **options)


def changed(**keys):
    return json.dumps(json.loads(SAMPLE) | keys).encode()


def assert_refused(result, cause):
    (line,) = result.stderr.decode().splitlines()
    assert line.startswith("perfbpf: ") and line.isprintable()
    assert cause in line
    assert result.returncode == 2
    assert not result.stdout


@pytest.fixture
def saved(perfbpf):
    return run(perfbpf, "report", "-", "--json", input=SAMPLE, check=True).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_json_reproduces_the_file_whatever_its_name(perfbpf, saved, tmp_path, pack):
    (tmp_path / "profile").write_bytes(pack(saved))
    assert run(perfbpf, "report", tmp_path / "profile", "--json").stdout == saved
    assert run(perfbpf, "report", "--format=json", "-", input=pack(saved)).stdout == saved


def test_json_follows_the_schema(saved):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    profile = json.loads(saved)
    jsonschema.validate(profile, SCHEMA)
    assert profile.keys() == SCHEMA["properties"].keys()
    assert profile["requests"]["count"] == 2000
    assert profile["evidence"]["steal_s"] is None


@pytest.mark.parametrize("view, text", [("summary", b"BUSY"), ("syscalls", b"fdatasync")])
def test_views_are_plain_text_in_a_pipe(perfbpf, view, text):
    report = run(perfbpf, "report", "-", "--view", view, input=SAMPLE, check=True).stdout
    assert text in report and b"\033" not in report


@pytest.mark.parametrize("form", ["text", "json"])
def test_hostile_names_stay_text(perfbpf, form):
    profile = changed(target={"kind": "pid", "name": "evil\033[2J\x9b\u202e\r"})
    report = run(perfbpf, "report", "-", "--format", form, input=profile).stdout.decode()
    assert "evil" in report and report.replace("\n", "").isprintable()


BAD_FILES = {
    "it is empty": lambda: b"",
    "not a JSON object": lambda: b"\x7fELF\x02\x01\x01\0",
    'no "format" number': lambda: b'{"name": "package"}',
    '"target" should be present': lambda: b'{"format": 1}',
    "Use a newer perfbpf": lambda: changed(format=2),
    '"syscalls[0].count" should be an integer': lambda: changed(syscalls=[{"count": 1.5}]),
    "should be an integer": lambda: changed(lost={"\033[2J\n": "x"}),
    "is cut short at line": lambda: SAMPLE[:500],
    "trailing garbage": lambda: SAMPLE + SAMPLE,
    "duplicate": lambda: b'{"format": 1, "format": 1}',
    "gzip data is cut short": lambda: gzip.compress(SAMPLE)[:-3],
    "gzip data is damaged": lambda: gzip.compress(SAMPLE)[:-8] + bytes(8),
    "limit of 256 MB": lambda: gzip.compress(b" " * 2**20) * 2000,
    "limit of 32 levels": lambda: b'{"a":' + b"[" * 100_000,
    "limit of 2000000 objects": lambda: b'{"a":[' + b"{}," * 2_000_000,
    "limit of 16000000 values": lambda: b'{"a":[' + b"0," * 16_000_000,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line(perfbpf, cause):
    assert_refused(run(perfbpf, "report", "-", input=BAD_FILES[cause]()), cause)


@pytest.mark.parametrize(
    "args, cause",
    [
        ([], "nothing to profile"),
        (["--"], "no command"),
        (["reprot", "x"], "unexpected 'reprot'"),
        (["--bogus"], "unknown option '--bogus'"),
        (["--json=1"], "takes no value"),
        (["-p"], "needs a value"),
        (["-p", "0"], "not a PID"),
        (["-p", f"{NO_PID},"], "not a PID"),
        (["-p", " \n"], "not a PID"),
        (["-p", "nginx"], 'give -p "$(pgrep NAME)"'),
        (["-p", NO_PID, NO_PID], "need commas or quotes"),
        (["-p", NO_PID, "-o", "-", "--format", "html"], "cannot both go to stdout"),
        (["check", "a", "--budget", "cpu.utilization<70"], "shares run from 0 to 1. Write 70%"),
        (["-p", "4294967297"], "not a PID"),
        (["-p", ",".join(str(int(NO_PID) + i) for i in range(1025))], "limit of 1024"),
        (["-p", NO_PID, "--", "true"], "not both"),
        (["-p", NO_PID, "-d", "-1"], "not a duration"),
        (["-p", NO_PID, "-F", "10001"], "1 to 10000"),
        (["-p", NO_PID, "--syscalls", "some"], "off, sampled or exact"),
        (["-p", NO_PID, "--format", "xml"], "json"),
        (["-p", NO_PID, "--view", "nothing"], "summary"),
        (["-p", NO_PID, "-o", "missing/out.json"], "cannot write missing/out.json"),
        (["-p", NO_PID, "-o", "."], "Is a directory"),
        (["-o", "--", "true"], "needs a value"),
        (["report"], "one saved profile"),
        (["report", "a", "b"], "one saved profile"),
        (["report", "a", "-d", "1"], "does not apply"),
        (["report", "missing"], "No such file"),
        (["report", "--", "."], "Is a directory"),
    ],
)
def test_wrong_usage_gets_one_line(perfbpf, tmp_path, args, cause):
    assert_refused(run(perfbpf, *args, cwd=tmp_path), cause)


@pytest.mark.parametrize("args", [["report", "-"], ["report", "-", "--json"], ["--help"]])
def test_a_full_stdout_is_an_error(perfbpf, args):
    with open("/dev/full", "wb") as full:
        assert_refused(run(perfbpf, *args, input=SAMPLE, stdout=full), "No space left")


def test_a_closed_stdout_is_an_error(perfbpf):
    result = run(perfbpf, "report", "-", input=SAMPLE, preexec_fn=lambda: os.close(1))
    assert_refused(result, "cannot write to stdout")


def help_of(perfbpf, *command):
    text = run(perfbpf, *command, "--help", check=True).stdout.decode()
    assert max(map(len, text.splitlines())) <= 80
    return text


def test_the_reference_and_the_help_of_every_command_have_the_same_options(perfbpf):
    commands = re.findall(r"^  (?:sudo )?perfbpf ([a-z]+)", help_of(perfbpf), re.M)
    helps = "".join(help_of(perfbpf, command) for command in ("profile", *commands))
    options = set(re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", helps, re.M))
    reference = (ROOT / "docs/reference.md").read_text()
    rows = re.findall(r"^\| (`-.*?) \| ", reference, re.M)
    assert {"--no-children", "--record-gap"} < options
    assert set(re.findall(r"`(--[a-z-]+)", " ".join(rows))) == options - {"--help", "--version"}


@pytest.mark.parametrize("command", ["doctor", "diff", "curve", "check", "features"])
def test_a_command_without_views_does_not_offer_them(perfbpf, command):
    assert "--view" not in help_of(perfbpf, command)
    assert_refused(run(perfbpf, command, "--view", "cpu"), "'--view' does not apply")
