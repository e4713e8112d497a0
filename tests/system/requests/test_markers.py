"""--request: functions, USDT markers and syscalls as requests."""

import os
import platform
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from harness import servers
from harness.loads import closed_loop
from harness.paths import PERFBPF, workload, workload_source
from harness.processes import TIMEOUT_S, read_line, run, spawn
from harness.profiler import profile_of, profiling

COUNT = 40
REQUEST_MS = 2  # that each request of the workloads sleeps


def launched(request, program, *arguments, options=()):
    """Profiles a workload, which must compute what it computes without probes."""
    command = [workload(program), *arguments]
    profile = profile_of("--request", request, *options, "--", *command)
    assert profile.status == 0, profile.stderr
    assert run(*command).stdout in profile.stdout
    return profile


@contextmanager
def waiting(step, program=None):
    command = [program or workload("markers"), step, COUNT, "wait"]
    with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert read_line(process.stdout) == "ready\n"
        yield process


def finish(process):
    process.communicate(b"\n", timeout=TIMEOUT_S)
    assert process.returncode == 0


def attached(process, request, *options):
    with profiling(process.pid, "--request", request, *options, until_exit=True) as profile:
        finish(process)
    return profile


def assert_requests(profile, count):
    """The workloads rest between requests, so R x count stays well inside the window."""
    requests = profile["requests"]
    assert requests["count"] == count
    assert requests["response_ms"]["mean"] >= REQUEST_MS
    rest_ms = count * REQUEST_MS
    assert count * requests["response_ms"]["mean"] <= profile["window"]["seconds"] * 1000 - rest_ms
    assert profile["traffic"]["open_at_end"] == 0


@pytest.mark.parametrize("function", ["plain", "recurse", "tail", "choose"])
def test_a_call_is_one_request_from_entry_to_return(function):
    profile = launched(f"uprobe:{function}", "markers", function, COUNT)
    assert_requests(profile, COUNT)
    assert profile["requests"]["source"] == "uprobe"
    assert "tail_call" not in profile.caveats


def test_a_jump_that_cannot_be_followed_ends_the_request_with_a_caveat():
    profile = launched("uprobe:indirect_tail", "markers", "indirect_tail", COUNT)
    assert profile["requests"]["count"] == COUNT
    assert "tail_call" in profile.caveats


@pytest.mark.parametrize("function, step", [("leap", "leap"), ("leave_thread", "thread")])
def test_a_call_that_never_returns_is_not_counted(function, step):
    assert_requests(launched(f"uprobe:{function}", "markers", step, COUNT + 1), COUNT // 2 + 1)


@pytest.mark.parametrize("request_text", ["uprobe:handle", "usdt:shop:begin,end"])
def test_exceptions_pass_through_and_abandon_the_request(request_text):
    assert_requests(launched(request_text, "markers_throw", COUNT + 1), COUNT // 2 + 1)


def test_go_calls_count_once_though_their_stacks_move():
    requests = launched("uprobe:main.handle", "markers_go", COUNT)["requests"]
    assert requests["count"] == COUNT
    assert requests["response_ms"]["mean"] >= REQUEST_MS


def test_go_recursion_counts_the_outermost_call():
    assert launched("uprobe:main.descend", "markers_go", COUNT)["requests"]["count"] == COUNT


@pytest.mark.parametrize("without", ["", "uprobe_multi"])
@pytest.mark.parametrize("options, count", [((), 2 * COUNT), (("--no-children",), COUNT)])
def test_later_children_count_unless_left_out(monkeypatch, without, options, count):
    monkeypatch.setenv("PERFBPF_WITHOUT", without)
    with waiting("fork") as process:
        assert attached(process, "uprobe:plain", *options)["requests"]["count"] == count


def test_a_command_without_its_children_counts_in_every_thread():
    options = ["--no-children"]
    profile = launched("uprobe:plain", "markers", "thread", COUNT, options=options)
    assert profile["requests"]["count"] == COUNT // 2


def test_another_process_of_the_same_program_is_not_counted():
    with waiting("plain") as target, waiting("plain") as stranger:
        with profiling(target.pid, "--request", "uprobe:plain", until_exit=True) as profile:
            finish(stranger)
            finish(target)
    assert_requests(profile, COUNT)


def test_a_deleted_program_is_probed(tmp_path):
    copy = shutil.copy(workload("markers"), tmp_path)
    with waiting("plain", copy) as process:
        os.unlink(copy)
        assert_requests(attached(process, "uprobe:plain"), COUNT)


@pytest.mark.parametrize("file", ["", "c:", "libc.so.6:"])
@pytest.mark.alone
def test_a_library_is_searched_before_and_after_the_start(file):
    request = f"uprobe:{file}nanosleep"
    assert launched(request, "markers", "plain", COUNT)["requests"]["count"] == 2 * COUNT
    with waiting("plain") as process:
        assert attached(process, request)["requests"]["count"] == 2 * COUNT


@pytest.mark.parametrize("without", ["", "uprobe_multi"])
def test_usdt_markers_behind_semaphores_are_turned_on(monkeypatch, without):
    monkeypatch.setenv("PERFBPF_WITHOUT", without)
    request = f"usdt:{workload('markers')}:shop:begin,end"
    assert_requests(launched(request, "markers", "usdt", COUNT), COUNT)
    with waiting("usdt") as process:
        profile = attached(process, request)
    assert_requests(profile, COUNT)
    assert profile["requests"]["source"] == "usdt"


def test_semaphores_that_lld_hides_are_explained_and_both_cures_work(tmp_path):
    request, cure = "usdt:shop:begin,end", "-Wl,-z,separate-loadable-segments"
    hidden, cured = tmp_path / "hidden", tmp_path / "cured"
    link = ["cc", "-D_GNU_SOURCE", "-O2", "-fuse-ld=lld", workload_source("markers.c")]
    run(*link, "-o", hidden)
    run(*link, "-o", cured, cure)

    profile = profile_of("--request", request, "--", hidden, "usdt", COUNT)
    assert profile["requests"] is None
    assert any("lld" in note and cure in note for note in profile["notes"])
    assert cure in profile.stdout

    with waiting("usdt", hidden) as process:
        running = attached(process, request)
    for profile in running, profile_of("--request", request, "--", cured, "usdt", COUNT):
        assert profile["requests"]["count"] == COUNT
        assert cure not in " ".join(profile["notes"])


def test_a_syscall_is_one_request():
    requests = launched("syscall:clock_nanosleep", "markers", "plain", COUNT)["requests"]
    assert (requests["source"], requests["count"]) == ("syscall", 2 * COUNT)
    assert requests["response_ms"]["mean"] >= REQUEST_MS


@pytest.mark.parametrize("program", ["bare"] + ["bare32"] * (platform.machine() == "x86_64"))
def test_a_syscall_is_looked_up_in_the_programs_own_table(program):
    assert launched("syscall:getppid", program)["requests"]["count"] == 1000


def test_usdt_markers_count_postgresql_transactions():
    request = "usdt:postgresql:transaction__start,transaction__commit"
    with servers.postgres() as server:
        with profiling(server.pid, "--request", request) as profile:
            run(*servers.postgres_client("pgbench", server, "-n", "-t", 500))
    assert 500 <= profile["requests"]["count"] <= 510  # connecting takes a few


def test_a_function_counts_pipelined_redis_commands():
    with servers.redis() as server:
        with profiling(server.pid, "--request", "uprobe:processCommand") as profile:
            closed_loop(server.address, b"PING\r\n" * 15 + b"ECHO ok\r\n", COUNT, 1, b"ok\r\n")
    assert profile["requests"]["count"] == 16 * COUNT


@pytest.mark.parametrize(
    "request_text, complaint",
    [
        ("kprobe:plain", "uprobe:[FILE:]FUNCTION"),
        ("uprobe:absent", "no function absent"),
        ("uprobe:libabsent:plain", "no file named libabsent"),
        ("uprobe:{fifo}:plain", "not a readable ELF"),
        ("uprobe:holds_data", "data among its instructions"),
        ("uprobe:libc:strlen", "IFUNC"),
        ("usdt:shop:begin,absent", "no USDT marker shop:absent"),
        ("usdt:absent:begin,end", "no USDT marker absent:begin"),
        ("syscall:absent", "no syscall is named absent"),
        ("syscall:exit_group", "never returns"),
    ],
)
def test_a_bad_request_gets_one_line_and_the_command_does_not_run(
    tmp_path, request_text, complaint
):
    os.mkfifo(tmp_path / "fifo")
    request = request_text.format(fifo=tmp_path / "fifo")
    result = run(PERFBPF, "--request", request, "--", workload("markers"), "plain", 1, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert complaint in line
