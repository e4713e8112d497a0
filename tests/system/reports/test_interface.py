"""Holds perfbpf to the interface of release 0.1.0, which tests/fixtures/interface records.

Additions pass. A removal, a rename or a changed type fails: mend the code, not the record.
low.json.gz and high.json.gz are that release's profiles of the workload server.c at two loads.
"""

import http.client
import json
import os
import pty
import re
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import released, servers
from harness.loads import closed_loop
from harness.on_demand import fetch, serving
from harness.paths import SCHEMA
from harness.processes import TIMEOUT_S, run, wait_until
from harness.profiler import profiling
from harness.users import USER

OPTIONS = released.options()
SHAPES = released.shapes()
DONE, USAGE, CANNOT_PROFILE = 0, 2, 3
REQUEST = b"lock 200\n"

TARGETS = {"--pid", "--cgroup", "--container", "--unit", "--all"}
NO_PROCESS = ["-p", "999999999"]
# What a command needs beside the option that is tried.
ARGUMENTS = {
    "report": ["high.json.gz"],
    "doctor": ["high.json.gz"],
    "diff": ["low.json.gz", "high.json.gz"],
    "curve": ["low.json.gz", "high.json.gz"],
    "check": ["high.json.gz", "--budget", "requests.count>1"],
    "serve": ["--listen", "127.0.0.1:0", "--record", "recordings"],
}
MAPPING = ["--source-dir", ".", "--line-marker", "CLR", "--original", "ledger.clr"]
COMPANIONS = {
    "--line-marker": MAPPING,
    "--original": MAPPING,
    "--tolerance": ["--baseline", "high.json.gz"],
}


@pytest.fixture
def folder(perfbpf, public_dir, monkeypatch):
    """The current folder. It has the files that the record names, and USER may write to it."""
    shutil.copy(perfbpf, public_dir / "perfbpf")
    for file in released.FOLDER.glob("*.json.gz"):
        shutil.copy(file, public_dir)
    (public_dir / "budgets.txt").write_text("requests.count>1\n")
    (public_dir / "server.c").write_text("work(); // CLR:1\n" * 1000)
    (public_dir / "ledger.clr").write_text("work\n")
    for path in public_dir, *public_dir.iterdir():
        os.chown(path, USER, USER)
    monkeypatch.chdir(public_dir)


@pytest.fixture(scope="module")
def server():
    with servers.known() as server:
        yield server


@pytest.fixture(scope="module")
def profile(server):
    with profiling(server.pid, "-i", "100ms", "--json", "--heap", "exact") as profile:
        closed_loop(server.address, REQUEST, 50, clients=4)
    return profile


@pytest.fixture(scope="module")
def exporter(server):
    with serving("-p", server.pid) as exporter:
        closed_loop(server.address, REQUEST, 20)
        yield exporter


def unprivileged(command, *words):
    """As a user who cannot profile, so that a line which is understood ends at once."""
    master, terminal = pty.openpty()
    try:
        return subprocess.run(
            ["./perfbpf", command, *words],
            stdin=terminal,
            stdout=terminal if command == "top" and words != ("--help",) else subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"TERM": "xterm"},
            user=USER,
            group=USER,
            extra_groups=[],
            timeout=TIMEOUT_S,
        )
    finally:
        os.close(master)
        os.close(terminal)


def trials(command, option):
    """Command lines, each with the status that it must end with."""
    name = option.spellings[-1]
    profiles = command in ("profile", "serve", "top")
    understood = CANNOT_PROFILE if profiles and name not in ("--help", "--version") else DONE
    before = ARGUMENTS.get(command, []) + COMPANIONS.get(name, [])
    before += NO_PROCESS if profiles and name not in TARGETS else []
    for spelling in option.spellings:
        yield [*before, spelling, *option.accepted[:1]], understood
    for value in option.accepted[1:]:
        yield [*before, name, value], understood
    for value in option.refused:
        yield [*before, name, value], USAGE


@pytest.mark.parametrize("command", OPTIONS)
def test_every_option_is_accepted_with_its_values(folder, command):
    for option in OPTIONS[command]:
        for words, status in trials(command, option):
            result = unprivileged(command, *words)
            assert result.returncode == status, (words, result.stderr)


@pytest.mark.parametrize("command", OPTIONS)
def test_every_option_keeps_its_whole_name_and_its_letter(folder, command):
    """An option that was given a longer name would still be accepted, as an abbreviation."""
    text = unprivileged(command, "--help").stdout.decode()
    listed = set(re.findall(r"^ +((?:-\w, )?--[\w-]+)", text, re.M))
    listed |= {row.split()[-1] for row in listed}
    assert {", ".join(option.spellings) for option in OPTIONS[command]} - listed == set()


@pytest.mark.parametrize("row", released.rows("statuses.txt"), ids=" ".join)
def test_exit_status(folder, row):
    status, *words = row
    result = run("./perfbpf", *words, check=False)
    assert result.returncode == int(status), result.stderr


def assert_kept(name, documents, whole=True):
    breaks = list(released.breaks_in_documents(SHAPES[name], documents, name, whole))
    assert not breaks, "\n".join(breaks)


def printed(*words):
    result = run("./perfbpf", *words, "--json", check=False)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def test_the_schema_keeps_every_key():
    schema = json.loads(SCHEMA.read_text())
    for name, node in ("profile", schema), ("interval_line", schema["$defs"]["interval_line"]):
        breaks = list(released.breaks_in_schema(SHAPES[name], node, schema, name))
        assert not breaks, "\n".join(breaks)
    assert schema["properties"]["format"]["const"] == 1


def test_a_new_profile_keeps_its_keys(profile):
    assert profile["requests"] and profile["heap"]["sites"] and profile["waits"]
    assert_kept("profile", [dict(profile)], whole=False)


def test_interval_lines_keep_their_keys(profile):
    assert_kept("interval_line", [json.loads(line) for line in profile.stdout.splitlines()])


def leaves(value, path=""):
    if not isinstance(value, (dict, list)):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {at: leaf for key, each in members for at, leaf in leaves(each, f"{path}.{key}").items()}


def test_every_key_of_a_profile_is_loaded_and_written_again(folder):
    """No one real profile has them all."""
    document = released.example(SHAPES["profile"]) | {"format": 1}
    with open("every_key.json", "w") as file:
        json.dump(document, file)
    written = leaves(printed("report", "every_key.json"))
    assert {path: written.get(path) for path in leaves(document)} == leaves(document)


RUNS = {
    "doctor": ["high.json.gz --source-dir ."],
    "diff": ["low.json.gz high.json.gz"],
    "curve": ["low.json.gz high.json.gz"],
    "check": [
        "high.json.gz --budget requests.count>=300 --baseline high.json.gz",
        "high.json.gz --budget requests.count>1 --budget requests.count<=1",
        "high.json.gz --budget counters.cycles<1",
    ],
    "features": [""],
}


@pytest.mark.parametrize("command", RUNS)
def test_a_commands_json_keeps_its_keys(folder, command):
    assert_kept(command, [printed(command, *words.split()) for words in RUNS[command]])


def test_metrics_keep_their_names_types_and_labels(exporter):
    def scrape():
        return fetch(exporter, "/metrics")[1].decode()

    for late in 'le="+Inf"', 'budget="cpu"':  # these need a request, and two readings
        wait_until(lambda: late in scrape(), f"a series with {late}")
    text = scrape()
    types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", text, re.M))
    series = defaultdict(list)
    for name, labels in re.findall(r"^(\w+)(\{.*\})? \S+$", text, re.M):
        series[name].append(dict(re.findall(r'(\w+)="([^"]*)"', labels)))

    for name, kind, *words in released.rows("metrics.txt"):
        labels = {word.partition("=")[0]: word.partition("=")[2] for word in words}
        assert types.get(name) == kind, name
        if kind == "histogram":
            for part in f"{name}_sum", f"{name}_count":
                assert {frozenset(each) for each in series[part]} == {frozenset(labels) - {"le"}}
            name += "_bucket"
        assert {frozenset(each) for each in series[name]} == {frozenset(labels)}, name
        for label, values in labels.items():
            shown = {each[label] for each in series[name]}
            assert not values or set(values.split(",")) <= shown, name


def test_routes_keep_their_statuses_and_content_types(exporter):
    def answer(request):
        with closing(http.client.HTTPConnection(*exporter.address, timeout=TIMEOUT_S)) as client:
            client.request(*request)
            response = client.getresponse()
            response.read()
            return [*request, str(response.status), *response.getheader("Content-Type", "").split()]

    routes = released.rows("routes.txt")
    with ThreadPoolExecutor(len(routes)) as pool:  # at once, the profiles share one window
        answers = list(pool.map(answer, {tuple(row[:2]) for row in routes}))
    assert [each for each in answers if each not in routes] == []
