"""Headlines name code that a person can act on, while stacks keep their raw frames."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import servers
from harness.loads import redis_benchmark
from harness.paths import workload
from harness.processes import read_line, run, spawn, wait_until
from harness.profiler import profile_of, profiling
from harness.stacks import FAST
from harness.truth import cpu_s


def functions_lines(profile):
    return re.search(r"^Functions.*\n(?: .*\n)*", profile.view(), re.M)[0]


def modules(profile):
    return {os.path.basename(frame["module"]) for frame in profile["frames"]}


def test_stripped_redis_goes_by_its_named_callers_and_the_name_that_ran_it():
    with servers.redis() as redis, profiling(redis.pid, *FAST) as profile:
        redis_benchmark(redis, 30_000, "-c", 50)
    assert re.search(r"write \+ kernel, from _?writeToClient", functions_lines(profile))
    named = [row for row in profile["waits"] + profile["heap"]["sites"] if row["stacks"]]
    assert [row for row in named if re.match(r"redis.*\+0x", row["function"])] == []
    assert "redis-server" in modules(profile) and "redis-check-rdb" not in modules(profile)
    assert any(frame["function"].startswith("redis-server+0x") for frame in profile["frames"])


def test_a_libc_without_debug_symbols_gives_no_offset_as_the_top_function(tmp_path):
    """No debug file fits a copy of it that has another build ID and no link to one."""
    libc = re.search(r"libc.so.6 => (\S+)", run("ldd", workload("faults")).stdout)[1]
    copy = Path(libc).read_bytes()
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1])
    copy = copy.replace(build_id, bytes(len(build_id))).replace(
        b".gnu_debuglink", b".gnu_debug_ink"
    )
    (tmp_path / "libc.so.6").write_bytes(copy)
    command = [workload("faults"), "allocation_churn", "faulty", tmp_path / "file"]
    with spawn("env", f"LD_LIBRARY_PATH={tmp_path}", *command, stdout=subprocess.PIPE) as job:
        read_line(job.stdout)
        with profiling(job.pid, *FAST, "--heap", "off") as profile:
            until = cpu_s(job.pid) + 0.3
            wait_until(lambda: cpu_s(job.pid) >= until, "the program to compute")
    assert any(row["function"].startswith("libc.so.6+0x") for row in profile["frames"])
    first = functions_lines(profile).splitlines()[0]
    assert re.search(r"% +(malloc|free), from build_messages \(faults.c:\d+\)", first)
    assert "+0x" not in functions_lines(profile) + profile["verdict"]["text"]


def test_a_program_goes_by_its_link_only_if_that_leads_to_it_and_is_the_only_one(tmp_path):
    program = shutil.copy(workload("batch"), tmp_path / "original")
    for name in "first", "second":
        (tmp_path / name).symlink_to(program)
    (tmp_path / "other").write_text("")

    def modules_of(script):
        profile = profile_of(*FAST, "--", "bash", "-c", script, under=["env", "-C", tmp_path])
        return modules(profile) & {"original", "first", "second", "other"}

    assert modules_of("./first spin 50") == {"first"}
    assert modules_of("./first spin 50; ./second spin 50") == {"original"}
    assert modules_of("exec -a other ./original spin 50") == {"original"}


def test_the_page_of_uprobes_is_not_taken_for_a_jit():
    """Samples fall there while the kernel steps an instruction that a probe has replaced."""
    profile = profile_of(*FAST, "--request", "uprobe:probed", "--", workload("probed"))
    assert "[uprobes]" in modules(profile) and "[jit]" not in modules(profile)
