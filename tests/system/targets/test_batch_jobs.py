"""`perfbpf -- make -j2` says what took the time."""

import gzip
import json
import re

import pytest
from pytest import approx

from harness.cgroups import cgroup
from harness.paths import PERFBPF, ROOT, workload
from harness.processes import run
from harness.profiler import assert_fits_a_small_screen, profile_of

# Sleeps, whose lengths hold on a crowded machine. The critical path is first, slow, last.
MAKEFILE = """
last: slow quick ; @sleep 0.25
slow: first ; @sleep 0.8
quick: first ; @sleep 0.1
first: ; @sleep 0.2
"""


def steps_of(profile, least_s):
    job = profile["job"]
    return [
        (job["processes"][step["process"]]["command"], step["seconds"])
        for step in job["chain"]
        if step["seconds"] >= least_s
    ]


def longest_step(profile):
    return max(profile["job"]["processes"], key=lambda row: row["chain_s"])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    (folder / "Makefile").write_text(MAKEFILE)
    return profile_of("--", "make", "-sj2", "-C", folder, under=("env", "-u", "MAKEFLAGS"))


def test_chain_is_the_makefiles_critical_path(build):
    sleeps = [step for step in steps_of(build, 0) if step[0].startswith("sleep")]
    assert [command for command, _ in sleeps] == ["sleep 0.2", "sleep 0.8", "sleep 0.25"]
    assert all(seconds >= float(command.split()[1]) for command, seconds in sleeps)
    assert sum(seconds for _, seconds in steps_of(build, 0)) == approx(build["job"]["seconds"])


def test_a_page_which_gets_passed_around_lists_no_command(build):
    page = run(PERFBPF, "report", "-", "--format", "html", input=build.text, stdin=None).stdout
    assert "make -sj2" in build.text and "make -sj2" not in page


def test_each_process_has_its_command_its_start_and_its_end(build):
    rows = {row["command"]: row for row in build["processes"]}
    first, slow, quick, last = (rows.pop(f"sleep {s}") for s in (0.2, 0.8, 0.1, 0.25))
    (make,) = rows.values()
    assert make["command"].startswith("make -sj2 -C /")
    assert make["start_s"] == 0 < first["start_s"] <= first["end_s"] - 0.2
    assert first["end_s"] < min(slow["start_s"], quick["start_s"])
    assert max(slow["end_s"], quick["end_s"]) < last["start_s"] < last["end_s"] < make["end_s"]
    assert make["end_s"] <= build["window"]["seconds"]


def test_summary_names_the_longest_step_and_points_to_the_view(build):
    assert_fits_a_small_screen(build.stdout)
    assert re.match(r"It ran 5 processes; `sleep 0.8` took .*, sleeping", build["verdict"]["text"])
    assert build["verdict"]["kind"] == "blocked"
    assert re.search(r"^Chain .* sleep 0.8 \(sleeping\)$", build.stdout, re.M)
    assert re.search(r"^Next .* --view timeline", build.stdout, re.M)
    chain = build.view("timeline").partition("\nChain ")[2].partition("\nCostliest ")[0]
    assert re.findall(r"sleep (\S+) \(", chain) == ["0.2", "0.8", "0.25"]


def test_wait_in_vfork_is_for_the_child_and_no_stop(build):
    assert "(stopped)" not in [wait["object"] for wait in build["waits"]]
    spawns = [wait for wait in build["waits"] if wait["syscall"] in ("vfork", "clone", "clone3")]
    assert "child" in [wait["reason"] for wait in spawns]


def test_trace_has_a_slice_for_each_process(perfbpf, build):
    trace = run(perfbpf, "report", "-", "--format", "trace", input=build.text, stdin=None).stdout
    events = json.loads(trace)["traceEvents"]
    tracks = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    slices = {
        each["args"]["pid"]: (each["ts"], each["ts"] + each["dur"])
        for each in events
        if each["ph"] == "X" and tracks[each["tid"]].startswith("lane")
    }
    assert slices == {
        row["pid"]: approx((row["start_s"] * 1e6, row["end_s"] * 1e6), abs=1)
        for row in build["processes"]
    }


def test_every_millisecond_process_is_there_and_cpu_time_is_what_getrusage_says():
    script = f"seq 600 | xargs -P2 -n1 true; {workload('batch')} spin 300; times"
    profile = profile_of("--", "bash", "-c", script)
    job = profile["job"]
    commands = [row["command"] for row in job["processes"] if row["program"] == "true"]
    assert sorted(commands) == sorted(f"true {n + 1}" for n in range(600))
    assert {row["name"]: row["count"] for row in job["programs"]}["true"] == 600
    rusage_s = sum(map(float, re.findall(r"\b0m([\d.]+)s", profile.stdout)))
    assert sum(row["cpu_s"] for row in job["programs"]) == approx(rusage_s, rel=0.05)
    assert sum(row["cores"] * row["seconds"] for row in job["phases"]) == approx(rusage_s, rel=0.05)
    # The briefest are summed, however early they came.
    (spinner,) = [row for row in profile["processes"] if row["name"] == "batch"]
    assert spinner["command"].endswith("batch spin 300")
    (summed,) = [row for row in profile["processes"] if row["pid"] == 0 and row["name"] == "true"]
    assert (summed["command"], summed["start_s"]) == ("", None)
    assert "processes.start_s" in profile["unavailable"]


def test_pipeline_is_as_long_as_the_stage_that_the_others_wait_for():
    profile = profile_of("--", "sh", "-c", f"{workload('batch')} spin 400 | cat | wc -l")
    assert longest_step(profile)["program"] == "batch"
    assert longest_step(profile)["chain_s"] > 0.3


def test_a_script_that_is_piped_to_a_log_is_not_blamed_on_the_reader():
    step = f"{workload('batch')} spin 100 </dev/null"
    profile = profile_of("--", "sh", "-c", f"(for i in 1 2 3 4 5; do {step}; done) | cat")
    on_chain = {row["name"]: row["chain_s"] for row in profile["job"]["programs"]}
    assert on_chain["batch"] > 0.45 and on_chain["batch"] > 4 * on_chain["cat"]


def client_and_its_daemon(prepare, wait, wake):
    script = (
        f"import os, time; {prepare}\n"
        f"if os.fork(): os.system('true'); {wait}; os._exit(0)\n"
        "while time.process_time() < 0.6: pass\n"
        f"{wake}; time.sleep(0.5)"
    )
    return profile_of("--", "/usr/bin/python3", "-c", script)


def test_a_wait_at_a_pipe_that_follows_a_child_leads_to_the_writer():
    profile = client_and_its_daemon("r, w = os.pipe()", "os.read(r, 1)", "os.write(w, b'x')")
    assert longest_step(profile)["forked"] and profile["verdict"]["kind"] != "blocked"


def test_a_client_that_may_be_waiting_for_its_own_daemon_is_not_called_blocked():
    verdict = client_and_its_daemon(
        "import multiprocessing; done = multiprocessing.Semaphore(0)",
        "done.acquire()",
        "done.release()",
    )["verdict"]
    assert verdict["kind"] != "blocked" and "cannot tell if the wait" in verdict["text"]


def test_under_half_a_core_a_serial_job_would_gain_from_more():
    with cgroup("cpu") as group:
        group.set_quota(0.25, period_us=20_000)
        script = f"sleep 0; {workload('batch')} spin 200; true"
        profile = profile_of("--", *group.enter, "sh", "-c", script)
    assert profile["job"]["cores_text"].startswith("More cores would help")


def test_an_idle_worker_behind_a_script_is_idle():
    worker = "/usr/bin/python3 -Sc 'import select; select.select([], [], [], 4)'"
    script = f"dirname . >/dev/null; exec {worker}"
    assert profile_of("-d", 3, "--", "sh", "-c", script)["verdict"]["kind"] == "idle"


def test_child_that_ends_while_its_parent_computes_is_beside_the_chain():
    """The parent's earlier wait is long enough to pass for a wait for that child."""
    script = (
        "import subprocess, time; subprocess.run(['sleep', '0.3']);"
        "child = subprocess.Popen(['sleep', '0.25']); until = time.process_time() + 0.6\n"
        "while time.process_time() < until: pass"
    )
    profile = profile_of("--", "/usr/bin/python3", "-c", script)
    sleeps = [command for command, _ in steps_of(profile, 0) if command.startswith("sleep")]
    assert sleeps == ["sleep 0.3"]


def test_secrets_are_in_no_output(perfbpf):
    secret = "hunter2"
    script = (
        f"env API_TOKEN={secret} true --password {secret} https://me:{secret}@db/;"
        f" env true 1 2 3 --token={secret} $(seq 1500); env true \033[2J"
    )
    profile = profile_of("--", "sh", "-c", script)
    commands = [row["command"] for row in profile["job"]["processes"]]
    assert "true --password *** https://***@db/" in commands
    assert any(each.startswith("true 1 2 3") and each.endswith("...") for each in commands)
    assert max(map(len, commands)) <= 240
    shown = [profile.view("processes"), profile.view("timeline")] + [
        run(perfbpf, "report", "-", "--format", format, input=profile.text, stdin=None).stdout
        for format in ("trace", "html")
    ]
    for text in profile.text, profile.stdout, profile.stderr, *shown:
        assert secret not in text and "\033" not in text


def test_timeline_of_an_older_profile_says_what_it_lacks(perfbpf):
    saved = json.loads(gzip.decompress((ROOT / "tests/fixtures/format-1.json.gz").read_bytes()))
    saved.update(requests=None, intervals=[])
    text = run(perfbpf, "report", "-", "--view", "timeline", input=json.dumps(saved), stdin=None)
    assert re.search(r"^Intervals +unavailable: the release that saved", text.stdout, re.M)
    assert re.search(r"^Phases +unavailable", text.stdout, re.M)
