"""When perfbpf cannot profile, it says why in one line, and leaves no file behind."""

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
