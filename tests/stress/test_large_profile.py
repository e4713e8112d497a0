"""A profile of 100 MB opens, with the right contents. Nothing here needs root."""

import gzip
import json
import subprocess

from harness.paths import FIRST_FORMAT, PERFBPF

# As many as a run can collect.
FRAMES, STACKS, SAMPLES, DEPTH = 250_000, 200_000, 250_000, 30
FUNCTION = "shop::checkout::Handler<std::basic_string<char>, std::allocator<char> >::step"
FILE = "/home/build/shop/src/checkout/handlers/generated/handler.cc"


def large_profile():
    profile = json.loads(gzip.decompress(FIRST_FORMAT.read_bytes()))
    outer = ", ".join(str(FRAMES - 1 - depth) for depth in range(DEPTH - 1))
    lists = {
        "FRAMES": (
            f'{{"function": "{FUNCTION}{n}", "file": "{FILE}", "line": {n}}}' for n in range(FRAMES)
        ),
        "STACKS": (f'{{"frames": [{n}, {outer}], "end": "whole"}}' for n in range(STACKS)),
        "SAMPLES": (f'{{"stack": {n % STACKS}, "count": {n}}}' for n in range(SAMPLES)),
    }
    profile["cpu_profile"]["samples"] = "SAMPLES"
    text = json.dumps(profile | {"frames": "FRAMES", "stacks": "STACKS"})
    for name, rows in lists.items():
        text = text.replace(f'"{name}"', "[" + ",\n".join(rows) + "]")
    return text.encode()


def test_a_profile_of_100_mb_opens_whole():
    last_rows = {
        f"frames.{FUNCTION}{FRAMES - 1}.line": FRAMES - 1,
        f"stacks.{STACKS - 1}.frames.0": STACKS - 1,
        f"cpu_profile.samples.{SAMPLES - 1}.count": SAMPLES - 1,
    }
    large = large_profile()
    command = [PERFBPF, "check", "-", "--json", *(f"--budget={key}>0" for key in last_rows)]
    result = subprocess.run(command, input=large, capture_output=True, timeout=300)

    assert len(large) >= 100 * 2**20
    assert result.returncode == 0, result.stderr
    assert {row["key"]: row["value"] for row in json.loads(result.stdout)["budgets"]} == last_rows
