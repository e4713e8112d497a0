"""One machine for all of the tests, with Debian's Redis and the package. They need root."""

import os
import shutil

import pytest

from harness.paths import PERFBPF
from harness.processes import run
from machine import booted


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    assert shutil.which("systemd-nspawn"), "systemd-nspawn is missing: run scripts/install test"
    assert "PERFBPF_ROOT" in os.environ, "run these tests with make test-systemd"
    folder = tmp_path_factory.mktemp("root")
    run("tar", "-xf", os.environ["PERFBPF_ROOT"], "-C", folder)
    version = run(PERFBPF, "--version").stdout.split()[1]
    (package,) = PERFBPF.parent.glob(f"perfbpf_{version}_*.deb")
    shutil.copy(package, folder / "root/perfbpf.deb")
    try:
        with booted(folder) as machine:
            yield machine
    finally:
        run("rm", "-rf", "--one-file-system", folder)  # pytest keeps its folders
