"""Follows docs/guides.md: the commands of a guide are run as they are printed."""

import json
import os
import re
import shutil

import pytest

from harness.paths import PERFBPF, ROOT
from harness.processes import run
from harness.profiler import parse_profile


@pytest.fixture
def follow(tmp_path):
    """Gives the output of each block of a guide's commands, which one shell runs."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "perfbpf").symlink_to(PERFBPF)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def outputs(title):
        guides = (ROOT / "docs/guides.md").read_text().split("\n## ")
        (guide,) = [text for text in guides if text.startswith(f"{title}\n")]
        script = "printf '\\f'\n".join(re.findall(r"```sh\n(.*?)```", guide, re.S))
        result = run("sh", "-ec", script.replace("sudo ", ""), cwd=tmp_path, env=environment)
        return result.stdout.split("\f")

    return outputs


def test_doctor_points_at_the_lock_and_diff_shows_it_gone(follow, tmp_path):
    before, advice, after, diff = follow("A slow program")
    for output, name in ((before, "before.json"), (after, "after.json")):
        assert "8000 requests, no write lost" in output
        assert parse_profile((tmp_path / name).read_text())["requests"]["count"] == 8000

    assert "Lock overhead in increment" in advice
    assert re.search(r"\| (write_lock|unlock)\(&shard->lock\);", advice)
    findings = json.loads(run(PERFBPF, "doctor", tmp_path / "before.json", "--json").stdout)[
        "findings"
    ]
    (overhead,) = [row for row in findings if row["id"] == "lock_overhead"]
    assert "rwlock" in overhead["text"] and "mutex" in overhead["advice"]

    assert "D CPU per request" in diff
    assert re.search(r"^ +\S*rwlock.* -100% ", diff, re.M)


@pytest.mark.timed
def test_the_runs_of_gzip_outweigh_the_longer_sleep_and_diff_shows_the_gain(follow, tmp_path):
    before, timeline, after = follow("A build or a script that takes too long")
    assert "6 runs of gzip, one after another" in " ".join(before.split())
    assert re.search(r" 0\.[01] +0\.\d +sleep 1 \(sleeping\)$", timeline, re.M)
    assert re.search(r"^  elapsed time .* -\d+% ", after, re.M)
    assert "ALERT      CPU" not in after

    advice = " ".join(run(PERFBPF, "doctor", tmp_path / "before.json").stdout.split())
    assert "Job It ran 9 processes" in advice and "nothing to fix" not in advice
    notes = parse_profile((tmp_path / "before.json").read_text())["notes"]
    assert [note for note in notes if "raw addresses" in note][0].split()[0].endswith("/gzip")


def test_growth_leads_to_the_line_that_leaks_and_the_fix_ends_it(follow, tmp_path):
    growing, site, fixed = follow("Memory that keeps growing")
    assert re.search(r"^Memory .* grows [\d,]+ MB/h", growing, re.M)
    assert "Leak in handle" in site and "| char *reply = malloc(REPLY_BYTES);" in site
    assert "No site grows steadily" in fixed

    # Where the example's pause counts as a wait, that is the first finding.
    profile = json.loads((tmp_path / "leak.json").read_text())
    profile["findings"] = [row for row in profile["findings"] if row["id"] == "leak"]
    summary = run(PERFBPF, "report", "-", input=json.dumps(profile), stdin=None).stdout
    assert re.search(r"^Next .* --view live$", summary, re.M)
