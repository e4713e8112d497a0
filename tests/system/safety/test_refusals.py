"""When perfbpf cannot profile, it says why in one line, and leaves no file behind."""

import re
import shutil
from pathlib import Path

import pytest

from harness.processes import batch, run
from harness.servers import NOBODY

WRONG_USAGE = 2
CANNOT_PROFILE = 3


def refusal(status, *command, **options):
    result = run(*command, check=False, **options)
    assert result.returncode == status, result.stderr
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("perfbpf: ")
    return line


def test_without_root(perfbpf, public_dir):
    copy = shutil.copy(perfbpf, public_dir)
    with batch() as job:
        assert "sudo" in refusal(CANNOT_PROFILE, copy, "-p", job.pid, **NOBODY)


def test_no_such_pid(perfbpf, tmp_path):
    never_given = Path("/proc/sys/kernel/pid_max").read_text().strip()
    line = refusal(CANNOT_PROFILE, perfbpf, "-p", never_given, "-o", tmp_path / "saved.json")
    assert never_given in line
    assert list(tmp_path.iterdir()) == []


def test_no_btf(perfbpf):
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"']
    with batch() as job:
        assert "BTF" in refusal(CANNOT_PROFILE, *hide, "sh", perfbpf, "-p", job.pid, "-d", 1)


@pytest.mark.parametrize("name", ["absent/saved.json", "."])
def test_unwritable_output_is_found_before_the_command_runs(perfbpf, tmp_path, name):
    output = tmp_path / name
    assert str(output) in refusal(WRONG_USAGE, perfbpf, "-o", output, "--", "touch", tmp_path / "x")
    assert list(tmp_path.iterdir()) == []


def test_unwritable_output_is_found_before_the_window_opens(perfbpf, tmp_path):
    output = tmp_path / "absent/saved.json"
    with batch() as job:
        assert str(output) in refusal(WRONG_USAGE, perfbpf, "-p", job.pid, "-d", 0, "-o", output)


def with_descriptors(soft, hard):
    """LeakSanitizer, in a build that has it, would need descriptors of its own."""
    return ["env", "ASAN_OPTIONS=detect_leaks=0", "prlimit", f"--nofile={soft}:{hard}"]


def names_the_limit(text, limit):
    return re.search(rf"limit on open files is {limit}\. Raise it with ulimit -n 1024", text)


def test_wherever_descriptors_run_out_the_limit_and_its_fix_are_named(perfbpf):
    """Each limit stops it at a later step. Just above those, it goes on and warns of gaps."""
    statuses = []
    with batch() as job:
        limit = 4
        while 0 not in statuses:
            command = [*with_descriptors(limit, limit), perfbpf, "-p", job.pid, "-d", "10ms"]
            result = run(*command, check=False)
            assert names_the_limit(result.stderr.splitlines()[-1], limit), result.stderr
            statuses.append(result.returncode)
            limit += 1 if limit < 7 else 24
    assert set(statuses) == {CANNOT_PROFILE, 0}


@pytest.mark.parametrize("words", [["serve", "--listen", ":0"], ["-o", "new.json"]], ids=" ".join)
def test_other_commands_name_the_limit_on_descriptors(perfbpf, tmp_path, words):
    with batch() as job:
        command = [*with_descriptors(4, 4), perfbpf, *words, "-p", job.pid]
        result = run(*command, check=False, cwd=tmp_path)
    assert result.returncode and names_the_limit(result.stderr, 4), result.stderr
    assert list(tmp_path.iterdir()) == []


def test_features_blames_the_limit_on_descriptors(perfbpf):
    command = [*with_descriptors(20, 20), perfbpf, "features"]
    assert "fix:  raise the limit on open files" in run(*command).stdout


def test_a_low_soft_limit_is_raised_but_not_for_a_command(perfbpf):
    with batch() as job:
        result = run(*with_descriptors(4, 1024), perfbpf, "-p", job.pid, "-d", "10ms")
    assert "descriptors" not in result.stderr
    result = run(*with_descriptors(20, 1024), perfbpf, "--", "sh", "-c", "ulimit -n")
    assert result.stdout.startswith("20\n")
