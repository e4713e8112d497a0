"""perfbpf diff, on real runs with a known change."""

import gzip
import json

import pytest
from pytest import approx

from harness import servers
from harness.comparing import compare, refusal, save, with_numbers
from harness.loads import closed_loop
from harness.paths import FIRST_FORMAT, workload
from harness.processes import SERVER_CPU, command_line
from harness.profiler import profile_of, profiling


def rows(diff, section_id):
    (section,) = [section for section in diff["sections"] if section["id"] == section_id]
    return {row["name"]: row for row in section["rows"]}


def real(diff, section_id):
    return [name for name, row in rows(diff, section_id).items() if row["real"]]


def served(request, count, *options):
    options = ("-F", 999, *options)
    with servers.known(cpu=SERVER_CPU) as server, profiling(server.pid, *options) as profile:
        closed_loop(server.address, request, count)
    return profile


def ran(*steps):
    return profile_of("--", *command_line([workload("batch"), *steps], SERVER_CPU))


@pytest.fixture(scope="module")
def computing():
    return served(b"compute 2000\n", 300)


def test_a_profile_does_not_differ_from_itself(tmp_path, computing):
    (path,) = save(tmp_path, one=computing)
    diff = compare("diff", path, path)
    assert (diff["outcome"], diff["basis"]) == ("same", "request")
    every = [row for section in diff["sections"] for row in section["rows"]]
    assert every and all(row["change"] in (0, None) and not row["real"] for row in every)


def test_two_runs_of_one_program_do_not_differ_in_sampled_figures(tmp_path, computing):
    diff = compare("diff", *save(tmp_path, a=computing, b=served(b"compute 2000\n", 200)))
    assert rows(diff, "functions") and real(diff, "functions") == []
    assert real(diff, "allocations") == []
    assert rows(diff, "headline")["D CPU per request"]["verdict"] == "same"


def test_work_that_became_a_sleep_moves_from_a_function_to_a_wait(tmp_path, computing):
    sleeping = served(b"sleep 5000\n", 100, "--syscalls", "exact")
    diff = compare("diff", *save(tmp_path, a=computing, b=sleeping))
    demand = rows(diff, "headline")["D CPU per request"]
    assert (demand["verdict"], demand["change"]) == ("down", approx(-2, rel=0.25))
    assert diff["summary"].startswith("CPU per request fell")
    assert next(iter(rows(diff, "functions").values()))["verdict"] == "down"
    assert rows(diff, "states")["sleep"]["verdict"] == "up"
    (sleep,) = [row for name, row in rows(diff, "waits").items() if name.startswith("sleep")]
    assert (sleep["verdict"], sleep["before"]) == ("up", 0) and sleep["after"] > 4.5
    calls = rows(diff, "syscalls")["clock_nanosleep"]
    assert (calls["before"], calls["after"]) == (0, approx(1, rel=0.05))


def test_commands_are_compared_in_total(tmp_path):
    before, after = ran("spin", 600, "getppid", 1000), ran("spin", 100, "getppid", 3000)
    diff = compare("diff", *save(tmp_path, a=before, b=after))
    assert diff["basis"] == "run"
    cpu, calls = rows(diff, "headline")["CPU time"], rows(diff, "syscalls")["getppid"]
    assert (cpu["verdict"], cpu["change"]) == ("down", approx(-500, rel=0.25))
    assert (calls["before"], calls["after"], calls["verdict"]) == (1000, 3000, "up")


def test_an_old_profile_lacks_what_it_did_not_measure(tmp_path, computing):
    diff = compare("diff", FIRST_FORMAT, *save(tmp_path, new=computing))
    assert any("target differs" in warning for warning in diff["warnings"])
    faults = rows(diff, "counters")["page_faults"]
    assert (faults["before"], faults["verdict"]) == (None, "unmeasured")


@pytest.mark.parametrize("number", [0, -1, 1e308, 1e-308, None])
def test_damaged_profiles_are_compared_without_harm(tmp_path, computing, number):
    stretched = computing | {"intervals": computing["intervals"] * 5}
    old = json.loads(gzip.decompress(FIRST_FORMAT.read_bytes()))
    whole = {key: computing[key] for key in ("window", "cpu")} if number is None else {}
    good, bad, bad_old = save(
        tmp_path,
        good=stretched,
        bad=with_numbers(stretched, number) | whole,
        old=with_numbers(old, number) | whole,
    )
    for pair in (good, bad), (bad, good), (bad, bad_old):
        assert compare("diff", *pair)["summary"].endswith(".")


def test_wrong_usage_says_what_to_do(tmp_path):
    assert "perfbpf diff BEFORE AFTER" in refusal("diff", FIRST_FORMAT)
    assert "text, json or html" in refusal("diff", FIRST_FORMAT, FIRST_FORMAT, "--format", "pprof")
    assert "--view" in refusal("diff", FIRST_FORMAT, FIRST_FORMAT, "--view", "cpu")
    assert "stdin" in refusal("diff", "-", "-")
    assert "absent.json" in refusal("diff", FIRST_FORMAT, tmp_path / "absent.json")
