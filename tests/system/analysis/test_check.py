"""perfbpf check, and budgets on a live run, against a program with known counts."""

import json

import pytest

from harness.paths import PERFBPF, workload
from harness.processes import run

BLOCKS, WRITES = 10_000, 1_000
BY_REQUEST = ("--request", "uprobe:serve")
BUDGETS = "# Costs\n\nheap.count<20000\nsyscalls.write.count < 1200  # the log\n"


def program(blocks=BLOCKS, writes=WRITES):
    return "--", workload("allocates"), blocks, writes


def check(*arguments):
    result = run(PERFBPF, "check", *arguments, "--json", check=False)
    report = json.loads(result.stdout)
    assert report["ok"] == (result.returncode == 0)
    rows = {row.get("key", row.get("name")): row for row in report["budgets"] + report["baseline"]}
    return result.returncode, rows


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    runs = {
        "first": ("--heap", "exact", *program()),
        "second": ("--heap", "exact", *program()),
        "more": ("--heap", "exact", *program(blocks=BLOCKS * 103 // 100)),
        "served": ("--heap", "exact", *BY_REQUEST, *program()),
        "blind": ("--heap", "off", "--syscalls", "off", *program()),
    }
    for name, arguments in runs.items():
        run(PERFBPF, "-o", folder / name, *arguments)
    return folder


def test_two_runs_of_one_program_pass(saved):
    status, rows = check(saved / "second", "--baseline", saved / "first")

    assert status == 0
    assert rows["allocations"]["before"] == rows["allocations"]["after"] == BLOCKS
    assert rows["syscalls"]["before"] == rows["syscalls"]["after"] > WRITES
    assert rows["cpu_ms"]["status"] == "skipped" and "neither" in rows["cpu_ms"]["note"]


def test_three_percent_more_allocations_fail_only_a_tight_tolerance(saved):
    status, rows = check(saved / "more", "--baseline", saved / "first", "--tolerance", "1%")

    assert status == 1
    assert rows["allocations"]["change"] == pytest.approx(0.03)
    assert (statuses(rows)["allocations"], statuses(rows)["syscalls"]) == ("broken", "ok")
    assert check(saved / "more", "--baseline", saved / "first")[0] == 0


def test_counts_are_per_request_where_there_are_requests(saved):
    status, rows = check(saved / "served", "--baseline", saved / "served")

    assert status == 0
    assert rows["allocations"]["per_request"] and rows["allocations"]["after"] == BLOCKS / 100
    assert rows["cpu_ms"]["status"] == "ok"


@pytest.mark.parametrize("pair", [("blind", "first"), ("first", "blind"), ("first", "served")])
def test_what_only_one_profile_measured_is_an_error(saved, pair):
    status, rows = check(saved / pair[0], "--baseline", saved / pair[1])

    assert (status, rows["allocations"]["status"]) == (2, "unmeasured")


def test_a_baseline_with_nothing_to_compare_is_an_error(saved, tmp_path):
    profile = json.loads((saved / "blind").read_text()) | {"counters": None}
    (tmp_path / "blind").write_text(json.dumps(profile))
    status, rows = check(tmp_path / "blind", "--baseline", tmp_path / "blind")

    assert (status, set(statuses(rows).values())) == (2, {"skipped"})


def test_an_unmeasured_budget_is_an_error_with_the_reason(saved):
    status, rows = check(saved / "blind", "--budget", "heap.bytes<1G", "--budget", "cpu.seconds<0")

    assert (status, statuses(rows)) == (2, {"heap.bytes": "unmeasured", "cpu.seconds": "broken"})
    assert "--heap is off" in rows["heap.bytes"]["note"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_budgets_file_shows_utilization_and_warns(saved, tmp_path, encoding, line_end):
    (tmp_path / "budgets").write_bytes(BUDGETS.replace("\n", line_end).encode(encoding))
    text = run(PERFBPF, "check", saved / "first", "--budgets", tmp_path / "budgets").stdout

    assert [" ".join(line.split()) for line in text.splitlines()] == [
        "Budgets value used",
        "ok heap.count < 20000 10,000 50.0%",
        "WARNING syscalls.write.count < 1200 1,000 83.3%",
        "",
        "PASSED 1 ok, 1 warning",
    ]


@pytest.mark.parametrize(
    "arguments, text, cause",
    [
        ([], "", "nothing to check"),
        (["--budgets", "-"], "# none yet\n", "stdin has no budgets"),
        (["--budgets", "-"], "cpu.seconds<1\r\n\r\nheap.cuont<1", "line 3: unknown key"),
        (["--budgets", "-"], "cpu.seconds<1\n\0heap.count<1", "is not text"),
        (["--budget", "heap.count<1", "--tolerance", "5%"], "", "only to --baseline"),
        (["--baseline", "-", "--tolerance", "0.1"], "", "Write 10% or 0.1%"),
        (["--baseline", "-"], "{}", "not a perfbpf profile"),
    ],
)
def test_bad_input_is_refused(saved, arguments, text, cause):
    result = run(PERFBPF, "check", saved / "first", *arguments, check=False, stdin=None, input=text)

    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    "budget, exits, status, word",
    [
        ("syscalls.fsync.count<1", 0, 0, "PASSED"),
        ("syscalls.write.count<1", 0, 1, "BROKEN"),
        ("syscalls.write.count<1", 7, 7, "BROKEN"),
        ("requests.demand_ms<1", 0, 2, "ERROR"),
    ],
)
def test_a_live_run_is_held_to_budgets_unless_its_command_fails(budget, exits, status, word):
    command = ("sh", "-c", f"echo; exit {exits}")
    result = run(PERFBPF, "--json", "--budget", budget, "--", *command, check=False)

    assert result.returncode == status
    assert word in result.stderr and json.loads(result.stdout)["format"] == 1


def test_a_wrong_key_is_refused_before_the_command_starts(tmp_path):
    result = run(PERFBPF, "--budget", "heap.cont<1", "--", "touch", tmp_path / "ran", check=False)

    assert result.returncode == 2 and "The nearest is heap.count." in result.stderr
    assert not (tmp_path / "ran").exists()
