"""Profiles of the scenarios with their ground truth, on which the analysis can run again."""

import json
import lzma
from pathlib import Path

from harness.paths import ROOT

FOLDER = Path(__file__).parent / "recorded"


def _path(scenario):
    return FOLDER / f"{scenario.name}.json.xz"


def save(scenario, profile, truth):
    """Leaves out what tells of the machine: the checkout's path, and the cgroups' names."""

    def scrub(value):
        if isinstance(value, dict):
            return {name: scrub(each) for name, each in value.items()}
        if isinstance(value, list):
            return [scrub(each) for each in value]
        if not isinstance(value, str):
            return value
        for private, public in replacements:
            value = value.replace(private, public)
        return value

    rows = [*profile["processes"], *profile["groups"]]
    cgroups = sorted({row["cgroup"] for row in rows} - {"", "/", None}, key=len, reverse=True)
    replacements = [(str(ROOT), "."), *((path, "/drill") for path in cgroups)]
    text = json.dumps(scrub({"truth": truth, "profile": profile}), separators=(",", ":"))
    FOLDER.mkdir(exist_ok=True)
    _path(scenario).write_bytes(lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME))


def load(scenario):
    """Returns the profile and the truth."""
    path = _path(scenario)
    assert path.exists(), f"{path} is missing: run make drill DRILL_FLAGS='--record'"
    recording = json.loads(lzma.decompress(path.read_bytes()))
    return recording["profile"], recording["truth"]
