"""Follows "A slow program" in docs/guides.md: its commands are run as they are printed."""

import json
import os
import re
import shutil

from harness.paths import PERFBPF, ROOT
from harness.processes import run
from harness.profiler import parse_profile


def test_doctor_points_at_the_lock_and_diff_shows_it_gone(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "perfbpf").symlink_to(PERFBPF)
    here = dict(cwd=tmp_path, env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    guides = (ROOT / "docs/guides.md").read_text().split("\n## ")
    (guide,) = [text for text in guides if text.startswith("A slow program\n")]
    steps = re.findall(r"```sh\n(.*?)```", guide, re.S)
    before, advice, after, diff = (
        run("sh", "-ec", step.replace("sudo ", ""), **here).stdout for step in steps
    )
    for output, name in ((before, "before.json"), (after, "after.json")):
        assert "8000 requests, no write lost" in output
        assert parse_profile((tmp_path / name).read_text())["requests"]["count"] == 8000

    assert "Lock overhead in increment" in advice
    assert re.search(r"\| (write_lock|unlock)\(&shard->lock\);", advice)
    findings = json.loads(run(PERFBPF, "doctor", "before.json", "--json", **here).stdout)[
        "findings"
    ]
    (overhead,) = [row for row in findings if row["id"] == "lock_overhead"]
    assert "rwlock" in overhead["text"] and "mutex" in overhead["advice"]

    assert "D CPU per request" in diff
    assert re.search(r"^ +\S*rwlock.* -100% ", diff, re.M)
