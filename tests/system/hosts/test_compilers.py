"""The BPF programs as the oldest and the newest clang build them. The guests run them too."""

import os
import shutil
from pathlib import Path

import pytest

from harness.compilers import AGES, assert_every_program_loaded, assert_known_answers
from harness.paths import ROOT
from harness.processes import run
from harness.profiler import parse_profile


@pytest.fixture(scope="module")
def played(workloads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compilers")
    environment = {**os.environ, "PATH": f"{workloads}:{os.environ['PATH']}"}
    run("sh", "-e", ROOT / "tests/kernels/scenes/compilers.sh", cwd=folder, env=environment)
    return folder


@pytest.mark.parametrize("age", AGES)
def test_every_program_loads(played, age):
    hooks = b"btf_trace_sk_data_ready" in Path("/sys/kernel/btf/vmlinux").read_bytes()
    assert_every_program_loaded((played / f"{age}.programs").read_text(), hooks)


@pytest.mark.parametrize("age", AGES)
def test_a_profile_has_the_known_answers(played, age):
    assert_known_answers(parse_profile((played / f"{age}.json").read_text()))


def test_another_clang_rebuilds_the_programs_and_the_same_does_not(tmp_path):
    by_version = {
        run(clang, "-dumpversion").stdout.strip(): clang
        for clang in filter(shutil.which, (f"clang-{major}" for major in range(14, 20)))
    }
    assert len(by_version) > 1, "only one clang is installed: run scripts/install test"
    first, second = min(by_version), max(by_version)
    program = tmp_path / "bpf/base/common.bpf.o"

    def build(version):
        run("make", "-C", ROOT, f"BUILD={tmp_path}", f"CLANG={by_version[version]}", program)
        assert f"clang version {version}".encode() in program.read_bytes()
        return program.stat().st_mtime_ns

    assert build(first) < build(second) < build(first) == build(first)
