"""Where the things under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PERFBPF = Path(os.environ.get("PERFBPF", ROOT / "build/perfbpf")).resolve()
WORKLOADS = Path(os.environ.get("PERFBPF_WORKLOADS", ROOT / "build/workloads")).resolve()
SCHEMA = ROOT / "docs/profile.schema.json"
FIRST_FORMAT = ROOT / "tests/fixtures/format-1.json.gz"


def workload(name):
    path = WORKLOADS / name
    assert path.exists(), f"{path} is missing: run make workloads, or set PERFBPF_WORKLOADS"
    return path


def workload_source(name):
    (path,) = (ROOT / "tests/workloads").rglob(name)
    return path


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
