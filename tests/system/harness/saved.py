"""Profiles of real servers, for tests of the commands that read them."""

import functools
import gzip
import json
import lzma

from . import servers
from .loads import redis_benchmark
from .paths import ROOT
from .profiler import profiling

RECORDED = ROOT / "tests/drill/recorded"


@functools.cache
def _fresh():
    with servers.redis() as server, profiling(server.pid, "--heap", "live") as profile:
        redis_benchmark(server, 400, "-t", "set,get,lpush,lrange_100")
    assert len(profile["requests"]["endpoints"]) > 3 and profile["heap"]["live_count"]
    # On a crowded machine it is starved, and its reports would then be of that alone.
    return profile | {"verdict": profile["verdict"] | {"kind": "busy"}}


def saved_profile(name):
    """`low`, `high`, a scenario of the drill, or `fresh`, which has endpoints and live blocks."""
    if name == "fresh":
        return _fresh()
    if name in ("low", "high"):
        packed = ROOT / f"tests/fixtures/interface/{name}.json.gz"
        return json.loads(gzip.decompress(packed.read_bytes()))
    return json.loads(lzma.decompress((RECORDED / f"{name}.json.xz").read_bytes()))["profile"]


def write_profile(folder, name, profile=None):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(profile or saved_profile(name)))
    return path
