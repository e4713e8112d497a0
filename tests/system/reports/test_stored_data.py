"""A profile that a release saved opens whole in every later one. Fixtures are never rewritten."""

import gzip
import json

import pytest

from harness.paths import ROOT
from harness.processes import run

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*.json.gz"))


def assert_contained(saved, loaded, path=""):
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert_contained(value, loaded[key], f"{path}.{key}")
    elif isinstance(saved, list):
        assert len(saved) == len(loaded), path
        for index, pair in enumerate(zip(saved, loaded)):
            assert_contained(*pair, f"{path}[{index}]")
    else:
        assert saved == loaded, path


def test_each_format_has_a_fixture(perfbpf):
    newest = json.loads(run(perfbpf, "report", FIXTURES[-1], "--json").stdout)["format"]
    assert [file.name for file in FIXTURES] == [f"format-{n + 1}.json.gz" for n in range(newest)]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda file: file.name)
def test_saved_profile_opens_whole(perfbpf, fixture):
    saved = json.loads(gzip.decompress(fixture.read_bytes()))
    del saved["format"]
    assert_contained(saved, json.loads(run(perfbpf, "report", fixture, "--json").stdout))
    assert saved["verdict"]["kind"].upper() in run(perfbpf, "report", fixture).stdout
