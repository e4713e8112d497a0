"""The flight recorder of serve."""

import gzip
import re
import shutil
import time

import pytest

from harness import servers
from harness.loads import closed_loop
from harness.on_demand import sample, serving
from harness.paths import PERFBPF, workload
from harness.processes import run, spawn, wait_until
from harness.profiler import parse_profile
from harness.truth import descendants

QUICK = ("--record-after", "1s", "--record-duration", "500ms", "--record-gap", "1ms")
SAVED = 'perfbpf_recordings_total{outcome="saved"}'
FAILED = 'perfbpf_recordings_total{outcome="failed"}'
BUSY = ("--budget", "time.on_cpu_s<0.01")


def load(path):
    return parse_profile(gzip.decompress(path.read_bytes()).decode())


def old_recording(folder, year, size):
    path = folder / f"perfbpf-{year}0101T000000Z-old-0123abcd.json.gz"
    path.write_bytes(bytes(size))
    return path


def test_a_broken_budget_leaves_one_profile_and_the_oldest_makes_room(tmp_path):
    folder = tmp_path / "recordings"
    folder.mkdir()
    over_the_cap, oldest = (old_recording(folder, year, 2**19) for year in (2001, 2002))
    kept = old_recording(folder, 2003, 2**19)
    foreign = folder / "perfbpf-mine.json.gz"
    foreign.write_bytes(bytes(2**21))
    program = shutil.copy(workload("steady"), tmp_path / "..\x1b -$(x)")

    with spawn(program, 60) as target:
        options = ("--record", folder, "--record-size", "1M", *QUICK, *BUSY)
        with serving("-p", target.pid, *options) as server:
            assert not over_the_cap.exists()
            wait_until(lambda: sample(server, SAVED), "a recording")
            time.sleep(1.5)  # it is still broken, but rate-limited
            assert not descendants(server.pid)
            assert (sample(server, SAVED), sample(server, FAILED)) == (1, 0)

    assert kept.exists() and foreign.exists() and not oldest.exists()
    (saved,) = set(folder.iterdir()) - {kept, foreign}
    assert re.fullmatch(r"perfbpf-\d{8}T\d{6}Z-[\w-]+\.json\.gz", saved.name, re.A)
    profile = load(saved)
    assert profile["target"]["pids"] == [target.pid]
    assert "broke the budget time.on_cpu_s<0.01" in profile["notes"][0]
    assert profile["cpu_profile"]["functions"][0]["function"] == "crunching"
    assert run(PERFBPF, "doctor", saved).stdout


def test_a_resource_that_stays_over_80_percent_is_recorded(tmp_path):
    holder = ("prlimit", "--nofile=100", workload("limits"), 90, 1, 0, 0, "main", 60_000)
    with spawn(*holder) as target:
        with serving("-p", target.pid, "--record", tmp_path, *QUICK) as server:
            wait_until(lambda: sample(server, SAVED), "a recording")
    (saved,) = tmp_path.iterdir()
    note = load(saved)["notes"][0]
    assert re.search(r"stayed over 80% of its fds limit for .* s, lately with 90 of 100", note)


def test_a_healthy_server_leaves_none_until_it_turns_slow(tmp_path):
    options = ("--record", tmp_path, *QUICK, "--budget", "requests.response_ms.p50<500")
    with servers.known() as target, serving("-p", target.pid, *options) as server:
        closed_loop(target.address, b"sleep 10000\n", 220)
        assert (sample(server, SAVED), sample(server, FAILED)) == (0, 0)
        assert not list(tmp_path.iterdir())

        def slow_until_recorded():
            closed_loop(target.address, b"sleep 550000\n", 1)
            return sample(server, SAVED)

        wait_until(slow_until_recorded, "a recording")
    (saved,) = tmp_path.iterdir()
    found = re.search(r"broke the budget \S+p50<500 with ([\d.]+)\.$", load(saved)["notes"][0])
    assert 550 <= float(found[1]) < 5000


def test_a_full_disk_is_counted_and_the_metrics_go_on(tmp_path):
    run("mount", "-t", "tmpfs", "-o", "size=4k", "full", tmp_path)
    try:
        (tmp_path / "filler").write_bytes(bytes(4096))
        with spawn(workload("steady"), 60) as target:
            options = ("--record", tmp_path, "--record-every", "1ms", *QUICK, *BUSY)
            with serving("-p", target.pid, *options) as server:
                wait_until(lambda: sample(server, FAILED) >= 2, "two failures")
                assert sample(server, SAVED) == 0
        assert [path.name for path in tmp_path.iterdir()] == ["filler"]
    finally:
        run("umount", tmp_path)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--record", "new", "--budget", "heap.count<1"], "does not measure heap.count"),
        (["--budget", "cpu.seconds<1"], "Add --record DIR"),
        (["--record", "missing/below"], "No such file"),
        (["--record", "new", "--record-size", "lots"], "not a size"),
        (["--record", "new", "--record-every", "0"], "not a duration"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(options, cause, tmp_path):
    with spawn("sleep", 60) as target:
        command = (PERFBPF, "serve", "-p", target.pid, "--listen", "127.0.0.1:0")
        result = run(*command, *options, check=False, cwd=tmp_path)
    assert result.returncode == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())
