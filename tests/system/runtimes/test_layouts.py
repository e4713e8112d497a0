"""The tables of offsets are what their script makes of the runtimes' own headers."""

from pathlib import Path

from harness.paths import ROOT
from harness.processes import run
from harness.runtimes import each_version

INCLUDES = "import sysconfig; print(sysconfig.get_path('include'))"


@each_version("python")
def test_the_table_agrees_with_the_headers(version):
    folder = Path(run(version.program, "-c", INCLUDES).stdout.strip())
    result = run(ROOT / "scripts/layouts/add", "--check", "python", folder, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
