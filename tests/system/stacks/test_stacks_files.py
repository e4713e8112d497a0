"""Names come from the file that the process runs, whatever has become of it or its path."""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness.containers import staged_in_container
from harness.paths import workload
from harness.processes import run
from harness.profiler import profile_of, profiling
from harness.stacks import CHAIN, FAST, JIT_RANGE, SCENE_MS, assert_share, assert_whole_through
from harness.stacks import jit_map, profile_scene, samples, staged

E_SHOFF, E_SHNUM, SECTION_BYTES, SH_OFFSET = 0x28, 0x3C, 64, 24


@pytest.fixture
def app(tmp_path):
    return Path(shutil.copy(workload("stacks"), tmp_path / "app"))


def offset_in_app(name):
    found = re.fullmatch(r"app\+0x([0-9a-f]+)", name)
    return int(found[1], 16) if found else -1


def extent_of_hot():
    """In this workload, an address in the text is also its offset in the file."""
    found = re.search(r"^(\w+) (\w+) T hot$", run("nm", "-S", workload("stacks")).stdout, re.M)
    start, size = (int(word, 16) for word in found.groups())
    return range(start, start + size)


@pytest.mark.parametrize("options", [["--strip-all"], ["--strip-debug", "--strip-symbol=hot"]])
def test_an_address_outside_every_symbol_is_an_offset_and_not_the_nearest_name(app, options):
    run("objcopy", *options, app)
    hot, rows = extent_of_hot(), samples(profile_scene("chain", program=app))
    assert_share(rows, lambda row: row.whole and row.user and offset_in_app(row.names[0]) in hot)


def upgrade(app):
    os.replace(shutil.copy(workload("stacks_renamed"), app.with_name("new")), app)


@pytest.mark.parametrize("change", [upgrade, os.unlink])
def test_a_binary_changed_before_the_window(app, change):
    with staged(app, "chain", SCENE_MS) as stage:
        change(app)
        assert_whole_through(stage.profile(), *CHAIN, "main")


@pytest.mark.parametrize("change", [upgrade, os.unlink])
def test_a_binary_changed_during_the_window(app, change):
    with staged(app, "chain", SCENE_MS) as stage, profiling(stage.pid, *FAST) as profile:
        change(app)
        stage.play()
    assert_whole_through(profile, *CHAIN, "main")


def test_two_versions_at_one_path_keep_their_own_names(app):
    script = '"$0" chain 400; cp "$1" "$0.new"; mv "$0.new" "$0"; "$0" chain 200'
    rows = samples(profile_of(*FAST, "--", "sh", "-c", script, app, workload("stacks_renamed")))
    assert_share(rows, lambda row: row.passes("hot", "outer"), 0.55)
    assert_share(rows, lambda row: row.passes("wrong_hot", "wrong_outer"), 0.25)


def test_processes_that_live_20_ms(tmp_path):
    """Each runs a file of its own, which no earlier process can have made known."""
    copies = [shutil.copy(workload("stacks"), tmp_path / f"app{i}") for i in range(25)]
    script = 'for app; do "$app" chain 20; done'
    rows = samples(profile_of(*FAST, "--", "sh", "-c", script, "sh", *copies))
    assert_share(rows, lambda row: row.whole and row.passes(*CHAIN, "main"), 0.8)
    assert {row.user[0]["module"] for row in rows if row.names[:1] == ["hot"]} == set(
        map(str, copies)
    )


def test_a_container_is_named_by_its_own_files(tmp_path):
    app, root = tmp_path / "app", tmp_path / "bundle/rootfs"
    inside = root / app.relative_to("/")
    inside.parent.mkdir(parents=True)
    (root / "tmp").mkdir(exist_ok=True)
    shutil.copy(workload("stacks_static"), inside)
    shutil.copy(workload("stacks_renamed"), app)
    (root / "tmp/perf-1.map").write_text(f"{JIT_RANGE} generated_inside\n")

    with staged_in_container(root.parent, app, "jit", SCENE_MS) as stage:
        with jit_map(stage.pid) as on_host:
            for decoy in on_host, root / on_host.relative_to("/"):
                decoy.write_text(f"{JIT_RANGE} wrong_map\n")
            profile = stage.profile()
    assert_whole_through(profile, *CHAIN, "generated_inside", "jit", "main")
    assert not [frame for frame in profile["frames"] if "wrong" in frame["function"]]


def truncated(image):
    """Nothing that the loader needs comes after this section's text."""
    del image[image.index(b"GCC: (") :]


def table_out_of_reach(image):
    struct.pack_into("<Q", image, E_SHOFF, 2**63 - 8)
    struct.pack_into("<H", image, E_SHNUM, 0xFEFF)


def sections_out_of_reach(image):
    (table,) = struct.unpack_from("<Q", image, E_SHOFF)
    for header in range(table + SECTION_BYTES, len(image), SECTION_BYTES):
        struct.pack_into("<QQ", image, header + SH_OFFSET, 2**64 - 4096, 2**62)


@pytest.mark.parametrize("wreck", [truncated, table_out_of_reach, sections_out_of_reach])
def test_a_wrecked_elf_file_gives_raw_addresses_and_a_warning(app, wreck):
    image = bytearray(app.read_bytes())
    wreck(image)
    app.write_bytes(image)
    profile, hot = profile_scene("chain", program=app), extent_of_hot()
    assert_share(samples(profile), lambda row: row.user and offset_in_app(row.names[0]) in hot)
    assert any(re.search(r"\bapp\b", note) for note in profile["notes"]), profile["notes"]


def test_a_fifo_as_the_jit_map_gives_raw_addresses_and_a_warning():
    with staged(workload("stacks"), "jit", SCENE_MS) as stage, jit_map(stage.pid) as path:
        os.mkfifo(path)
        profile = stage.profile()

    def raw(row):
        return any(frame["module"] == "[jit]" and "0x" in frame["function"] for frame in row.user)

    assert_share(samples(profile), lambda row: row.passes(*CHAIN) and raw(row))
    assert any(path.name in note for note in profile["notes"]), profile["notes"]
