"""Each version's memory as it was recorded, against the lines that its workload marks."""

import gzip
import json

import pytest

from harness import runtimes
from harness.runtimes import SNAPSHOTS, Version, replayed

RECORDED = [Version(kind, release, "") for kind, release in runtimes.listed()]


@pytest.mark.parametrize("version", [*runtimes.DEBIAN.values(), *RECORDED], ids=str)
def test_a_recording_has_the_known_frames(version):
    stacks = replayed(SNAPSHOTS / f"{version}.json.gz")
    assert runtimes.shows_the_callback_and_the_sleeper(stacks, version), stacks
    assert not [frame for stack in stacks for frame in stack if frame["function"] == "(unknown)"]


@pytest.mark.parametrize("version", runtimes.DEBIAN.values(), ids=str)
def test_memory_that_makes_no_sense_gives_no_names(version, tmp_path):
    """Each block has the next one's words, as if every offset were wrong."""
    recording = json.loads(gzip.decompress((SNAPSHOTS / f"{version}.json.gz").read_bytes()))
    blocks = recording["blocks"]
    recording["blocks"] = [[row[0], *after[1:]] for row, after in zip(blocks, blocks[1:] + blocks)]
    path = tmp_path / "shifted.json"
    path.write_text(json.dumps(recording))
    assert {frame["function"] for stack in replayed(path) for frame in stack} <= {"(unknown)"}
