"""Profiling without root: each row of the table of capabilities in docs/installing.md."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from harness.heap import FAMILY, assert_includes
from harness.loads import closed_loop
from harness.paths import workload
from harness.processes import read_line, run, spawn, wait_until
from harness.profiler import parse_profile
from harness.stacks import CHAIN, JIT_RANGE, jit_map, samples, share, staged
from harness.users import LEAST, OTHER, USER, as_user, loaded_programs, profiling_by
from harness.users import with_file_capabilities

SCENE_MS = 150
QUICK = ("-F", 999, "--heap", "off", "--pauses", "off", "--syscalls", "off")
FOR_FILES = ("sys_ptrace", "dac_read_search", "checkpoint_restore")


@pytest.fixture
def public(public_dir):
    return lambda name: shutil.copy(workload(name), public_dir)


def noted(profile, text):
    return any(text in note for note in profile["notes"])


def named(profile, *names):
    return share(samples(profile), lambda row: row.passes(*names)) > 0.5


def play(stage, *command):
    with profiling_by(command, stage.pid, *QUICK) as profile:
        stage.play()
    return profile


@contextmanager
def scene(program, name, uid):
    with staged(*as_user(uid=uid), program, name, SCENE_MS) as stage:
        yield stage


@pytest.mark.parametrize("owner", [USER, OTHER], ids=["own", "another_users"])
def test_two_capabilities_count_requests(copy, public, owner):
    command = (*as_user(uid=owner), public("server"), "threads", "127.0.0.1", 128)
    with spawn(*command, stdout=subprocess.PIPE) as server:
        address = ("127.0.0.1", int(read_line(server.stdout)))
        with profiling_by([*as_user(*LEAST), copy], server.pid, "-F", 999) as profile:
            closed_loop(address, b"compute 2000\n", each=100)

    assert profile["requests"]["count"] == 100
    assert profile["requests"]["demand_ms"] == pytest.approx(2, rel=0.3)
    assert profile["memory"]["rss_bytes"] > 0
    # Whether CAP_PERFMON opens another user's mappings depends on the kernel.
    with spawn(*as_user(uid=owner), "sh", "-c", "echo; exec sleep 60", stdout=subprocess.PIPE) as p:
        read_line(p.stdout)
        readable = not run(*as_user(*LEAST), "cat", f"/proc/{p.pid}/maps", check=False).returncode
    assert any(frame["file"].endswith("server.c") for frame in profile["frames"]) == readable
    assert noted(profile, "CAP_SYS_PTRACE") != readable


def test_syslog_names_kernel_functions(copy, public):
    program = public("stacks")
    for extra in (), ("syslog",):
        command = as_user(*LEAST, *extra)
        symbols = run(*command, "grep", "-m1", " vfs_read$", "/proc/kallsyms").stdout
        visible = int(symbols.split()[0], 16) != 0
        with scene(program, "kernel", USER) as stage:
            profile = play(stage, *command, copy)
        assert visible or not extra
        assert any(frame["function"] == "vfs_read" for frame in profile["frames"]) == visible
        assert noted(profile, "CAP_SYSLOG") != visible


def test_ptrace_opens_another_users_jit_map(copy, public):
    program = public("stacks")
    for extra in (), ("sys_ptrace",):
        with scene(program, "jit", OTHER) as stage, jit_map(stage.pid) as path:
            path.write_text(f"{JIT_RANGE} generated\n")
            path.chmod(0o644)
            profile = play(stage, *as_user(*LEAST, *extra), copy)
        assert named(profile, "generated") == bool(extra)
        assert noted(profile, "CAP_SYS_PTRACE") != bool(extra)


def test_dac_read_search_opens_a_private_program_unless_it_is_borrowed(copy, public, public_dir):
    program = public("stacks")
    os.chown(program, OTHER, OTHER)
    os.chmod(program, 0o700)
    capable = with_file_capabilities(public_dir, *LEAST, *FOR_FILES)
    for command, opens in [
        ((*as_user(*LEAST, "sys_ptrace"), copy), False),
        ((*as_user(*LEAST, "sys_ptrace", "dac_read_search"), copy), True),
        ((*as_user(), capable), False),
    ]:
        with scene(program, "hole", OTHER) as stage:
            profile = play(stage, *command)
        assert named(profile, *CHAIN) == opens
        assert opens or noted(profile, "CAP_DAC_READ_SEARCH") or noted(profile, "CAP_SYS_PTRACE")


def test_checkpoint_restore_opens_a_deleted_program(copy, public):
    for extra in (), ("checkpoint_restore",):
        program = public("stacks")
        with scene(program, "hole", USER) as stage:
            os.unlink(program)
            profile = play(stage, *as_user(*LEAST, *extra), copy)
        assert named(profile, *CHAIN) == bool(extra)
        assert noted(profile, "CAP_CHECKPOINT_RESTORE") != bool(extra)


def test_uprobes_need_sys_admin_only_without_multi_links(copy, public):
    arguments = (copy, "--heap", "exact", "--json", "--", public("heap"), "family")
    result = run(*as_user(*LEAST), *arguments)
    assert_includes(parse_profile(result.stdout), FAMILY)

    without = ("env", "PERFBPF_WITHOUT=uprobe_multi")
    result = run(*without, *as_user(*LEAST), *arguments, check=False)
    if result.returncode:
        assert result.returncode == 3 and "CAP_SYS_ADMIN" in result.stderr
    else:  # kernels that have not yet restricted perf uprobes
        assert_includes(parse_profile(result.stdout), FAMILY)


@pytest.mark.alone
def test_ipc_lock_lifts_the_limit_on_perf_buffers(copy, public):
    """Each user may lock 516 KB a CPU for perf, and a profile takes 132 KB."""

    def perf_buffers(*extra):
        command = ("prlimit", "--memlock=0", *as_user(*LEAST, *extra), copy, "features", "--json")
        (row,) = [f for f in json.loads(run(*command).stdout)["features"] if "perf_b" in f["name"]]
        return row

    with scene(public("stacks"), "hole", USER) as stage, ExitStack() as running:
        for _ in range(3):
            running.enter_context(profiling_by([*as_user(*LEAST), copy], stage.pid, *QUICK))
        wait_until(loaded_programs, "the programs to be listed")
        refused, allowed = perf_buffers(), perf_buffers("ipc_lock")
    assert refused["works"] is False and "CAP_IPC_LOCK" in refused["fix"]
    assert allowed["works"]


@pytest.mark.parametrize("source", ["ambient", "file"])
def test_a_command_inherits_no_capability(copy, public_dir, source):
    if source == "file":
        command = (*as_user(), with_file_capabilities(public_dir, *LEAST))
    else:
        command = (*as_user(*LEAST), copy)
    result = run(*command, "--json", "--", "grep", "^Cap", "/proc/self/status")

    sets = dict(line.split(":\t") for line in result.stderr.splitlines() if line[:3] == "Cap")
    assert [int(sets[f"Cap{name}"], 16) for name in ("Inh", "Prm", "Eff", "Amb")] == [0] * 4
    assert parse_profile(result.stdout).syscalls["execve"]["count"] == 1


def test_file_capabilities_open_no_files(public_dir):
    capable = with_file_capabilities(public_dir, *LEAST, *FOR_FILES, "dac_override", "sys_admin")
    private = public_dir / "private.json"
    private.write_text("{}")
    private.chmod(0o600)

    for arguments in ("report", private), ("-o", public_dir / "new.json", "--", "true"):
        result = run(*as_user(), capable, *arguments, check=False)
        assert result.returncode == 2 and "Permission denied" in result.stderr


def test_file_capabilities_ignore_debuginfod(copy, public, public_dir):
    program = public("stacks")
    run("strip", program)
    capable = with_file_capabilities(public_dir, *LEAST)
    cache = public_dir / "cache"
    cache.mkdir()
    os.chown(cache, USER, USER)

    def asks(*command):
        with socket.create_server(("127.0.0.1", 0)) as closed:
            url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = (f"DEBUGINFOD_URLS={url}", f"DEBUGINFOD_CACHE_PATH={cache}", "no_proxy=*")
        run("env", *settings, *command, *QUICK, "--", program, "hole", 50)
        return any(cache.iterdir())

    assert not asks(*as_user(), capable)
    assert asks(*as_user(*LEAST), copy)


def test_set_user_id_is_refused(copy):
    os.chown(copy, OTHER, USER)
    os.chmod(copy, 0o4750)
    result = run(*as_user(), copy, "features", check=False)
    assert result.returncode == 3 and "set-user-ID" in result.stderr
