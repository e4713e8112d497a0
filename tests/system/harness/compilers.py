"""What tests/kernels/scenes/compilers.sh must leave, whichever kernel played it."""

import re

from .paths import ROOT
from .stacks import CHAIN, assert_share, samples
from .waits import wait_in

AGES = ["oldest", "newest"]
SINCE_LINUX_6_3 = {"on_socket_read", "on_socket_write", "on_data_ready"}


def programs_in_the_source():
    source = "".join(path.read_text() for path in (ROOT / "bpf").rglob("*.bpf.c"))
    return set(re.findall(r"^SEC\(.*\)\nint (?:BPF_PROG\()?(\w+)", source, re.MULTILINE))


def assert_every_program_loaded(listing, has_socket_tracepoints):
    expected = dict.fromkeys(programs_in_the_source(), "loaded")
    if not has_socket_tracepoints:
        expected.update(dict.fromkeys(SINCE_LINUX_6_3, "no_hook"))
    assert {name: result for result, name in map(str.split, listing.splitlines())} == expected


def assert_known_answers(profile):
    assert profile["requests"]["count"] == 20
    assert wait_in(profile, "sleep_us")["count"] == 20
    (stacks,) = [row["pid"] for row in profile["processes"] if row["name"] == "stacks"]
    computing = [row for row in samples(profile) if row.pid == stacks]
    assert_share(computing, lambda row: row.whole and row.passes(*CHAIN, "untouched_array"), 0.7)
    assert not any(profile["lost"].values()), profile["lost"]
