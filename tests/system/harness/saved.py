"""Saved profiles of real servers, for tests of what needs no root: the drill's and the fixtures."""

import gzip
import json
import lzma

from .paths import ROOT

RECORDED = ROOT / "tests/drill/recorded"


def saved_profile(name):
    """`low`, `high`, or a scenario of the drill."""
    if name in ("low", "high"):
        packed = ROOT / f"tests/fixtures/interface/{name}.json.gz"
        return json.loads(gzip.decompress(packed.read_bytes()))
    return json.loads(lzma.decompress((RECORDED / f"{name}.json.xz").read_bytes()))["profile"]


def write_profile(folder, name, profile=None):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(profile or saved_profile(name)))
    return path
