"""Names, lines and inlined frames, wherever a build left its debug information."""

import lzma
import os
import shutil
import socket
import urllib.error
import urllib.request
from collections import Counter

import pytest
from harness.paths import ROOT, workload_source
from harness.processes import run, spawn, wait_until
from harness.profiler import profile_of

SOURCE = workload_source("names.cc")
RUST_SOURCE = workload_source("names.rs")


def line_of(function, source=SOURCE):
    lines = source.read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if f"/* in {function} */" in line]
    return number


WITH_LINES = [
    ("shop::Cart::add", str(SOURCE), line_of("add"), True),
    ("shop::(anonymous namespace)::fill", str(SOURCE), line_of("fill"), True),
    ("shop::checkout", str(SOURCE), line_of("checkout"), False),
]


@pytest.fixture(autouse=True)
def no_debuginfod(monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


def build(program, *flags, compiler="g++"):
    """From a relative path, so that an absolute one can only come from the compile folder."""
    run(compiler, "-O2", "-g", *flags, "-o", program, SOURCE.relative_to(ROOT), cwd=ROOT)
    return program


def split(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    return debug_file


def hottest_stack(*command):
    profile = profile_of("--", *command)
    counts = Counter()
    for sample in profile["cpu_profile"]["samples"]:
        counts[sample["stack"]] += sample["count"]
    ((stack, _),) = counts.most_common(1)
    frames = [profile["frames"][index] for index in profile["stacks"][stack]["frames"]]
    return [(f["function"], f.get("file"), f.get("line"), f["inlined"]) for f in frames]


def is_unnamed(program):
    return hottest_stack(program)[0][0].startswith(f"{program.name}+0x")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("version", [4, 5])
def test_inlined_frames_have_qualified_names_and_lines(tmp_path, compiler, version):
    program = build(tmp_path / "shop", f"-gdwarf-{version}", compiler=compiler)
    assert hottest_stack(program)[:3] == WITH_LINES


def test_rust_names_have_no_hash(tmp_path):
    run("rustc", "-O", "-g", "-o", tmp_path / "shop", RUST_SOURCE)
    stack = hottest_stack(tmp_path / "shop")
    caller = ("names::checkout", str(RUST_SOURCE), line_of("checkout", RUST_SOURCE), False)
    assert stack[stack.index(caller) - 1][0] in ("names::Cart::add", "<names::Cart>::add")


def test_libc_is_named_from_its_debug_package(tmp_path):
    files = {function: file for function, file, _, _ in hottest_stack(build(tmp_path / "shop"))}
    assert files["__libc_start_call_main"].endswith("libc_start_call_main.h")


@pytest.mark.parametrize("build_id, folder", [("sha1", "."), ("none", ".debug")])
def test_debuglink_is_followed_only_to_a_matching_file(tmp_path, build_id, folder):
    flag = f"-Wl,--build-id={build_id}"
    program = build(tmp_path / "shop", flag)
    debug_file = split(program, tmp_path / folder / "shop.debug")
    assert hottest_stack(program)[:3] == WITH_LINES
    split(build(tmp_path / "other", flag, "-O1"), debug_file)
    assert is_unnamed(program)


def test_fifo_in_place_of_the_debug_file_does_not_block(tmp_path):
    program = build(tmp_path / "shop")
    debug_file = split(program, tmp_path / "shop.debug")
    debug_file.unlink()
    os.mkfifo(debug_file)
    assert is_unnamed(program)


def test_dwz_file_is_read_and_a_fifo_in_its_place_does_not_block(tmp_path):
    program, shared = build(tmp_path / "shop"), tmp_path / "shared.debug"
    run("dwz", "-m", shared, "-M", shared, program, shutil.copy(program, tmp_path / "twin"))
    assert hottest_stack(program)[:3] == WITH_LINES
    shared.unlink()
    os.mkfifo(shared)
    assert WITH_LINES[-1] in hottest_stack(program)


def test_fifo_in_place_of_split_dwarf_does_not_block(tmp_path):
    program = build(tmp_path / "shop", "-gsplit-dwarf")
    (part,) = tmp_path.glob("*.dwo")
    part.unlink()
    os.mkfifo(part)
    assert hottest_stack(program)[0][:2] == ("shop::checkout", str(SOURCE))


@pytest.mark.parametrize("padding_mb, is_read", [(0, True), (65, False)])
def test_minidebuginfo_is_read_up_to_a_limit(tmp_path, padding_mb, is_read):
    program, symbols = build(tmp_path / "shop", "-g0"), tmp_path / "symbols"
    run("objcopy", "--only-keep-debug", program, symbols)
    symbols.write_bytes(lzma.compress(symbols.read_bytes() + bytes(padding_mb << 20), preset=0))
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={symbols}", program)
    assert (hottest_stack(program)[0][0] == "shop::checkout") == is_read


def test_debug_sections_in_zstd_give_lines_or_a_note(tmp_path):
    program = build(tmp_path / "shop")
    run("objcopy", "--compress-debug-sections=zstd", program)
    profile = profile_of("--", program)
    lines = [frame["line"] for frame in profile["frames"] if frame["function"] == "shop::checkout"]
    notes = [note for note in profile["notes"] if "zstd" in note and str(program) in note]
    assert lines and any(lines) != bool(notes)


def serves(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except (urllib.error.URLError, ConnectionError):
        return False
    return True


@pytest.mark.usefixtures("loopback_only")
def test_debuginfod_is_asked_only_when_the_user_names_it(tmp_path, monkeypatch):
    build_id = os.urandom(20).hex()
    program = build(tmp_path / "shop", f"-Wl,--build-id=0x{build_id}")
    store = split(program, tmp_path / "store/shop.debug").parent
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with spawn("debuginfod", "-p", port, "-d", tmp_path / "db", "-F", store):
        wait_until(lambda: serves(f"{url}/buildid/{build_id}/debuginfo"), "debuginfod")
        assert is_unnamed(program)
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        assert hottest_stack(program)[:3] == WITH_LINES


def test_uprobe_finds_a_function_in_the_debug_file(tmp_path):
    program = build(tmp_path / "shop")
    split(program, tmp_path / "shop.debug")
    assert profile_of("--request", "uprobe:serve_order", "--", program)["requests"]["count"] > 0
