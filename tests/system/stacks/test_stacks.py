"""Unwinding: stacks are whole, and are those that the workload is known to have."""

import pytest
from pytest import approx

from harness.paths import workload
from harness.processes import run
from harness.stacks import CHAIN, HZ, SCENE_MS, assert_share, assert_whole_through
from harness.stacks import marked_line, profile_scene, samples, share, staged, total


def test_a_known_split_comes_out_within_three_points():
    profile = profile_scene("split", ms=2000)
    rows = samples(profile)
    assert total(rows) == profile["cpu_profile"]["count"] == approx(2 * HZ, rel=0.15)
    for function, expected in {"computing": 0.5, "sorting": 0.3, "filling": 0.2}.items():
        found = share(rows, lambda row: row.passes(function, "split", "main"))
        assert found == approx(expected, abs=0.03), function
    filling = [row for row in rows if row.passes("filling")]
    assert_share(filling, lambda row: "libc.so" in row.user[0]["module"])
    called_back = [row for row in rows if row.passes("compare")]
    assert_share(called_back, lambda row: row.whole and row.passes("compare", "sorting"), 0.99)


@pytest.mark.parametrize("scene", ["chain", "thread"])
@pytest.mark.parametrize("build", ["static", "musl", "musl_static"])
def test_stacks_are_whole_with_other_c_libraries(build, scene):
    profile = profile_scene(scene, program=f"stacks_{build}")
    entry = "main" if scene == "chain" else "a_name_that_is_long_enough_to_overwrite"
    assert_whole_through(profile, *CHAIN, entry)


def test_the_static_workload_has_no_eh_frame_hdr():
    assert "GNU_EH_FRAME" not in run("readelf", "-lW", workload("stacks_static")).stdout


@pytest.mark.parametrize("program", ["stacks", "stacks_static"])
def test_a_signal_handler_leads_back_to_the_interrupted_code(program):
    profile = profile_scene("signal", program=program)
    assert_whole_through(profile, *CHAIN, "handler", "interrupted", "main")


@pytest.mark.parametrize(
    "scene, callers",
    [
        ("altstack", ["handler", "interrupted_elsewhere", "main"]),
        ("switch", ["call_on_stack", "switching", "main"]),
        ("coroutine", []),
    ],
)
def test_code_on_another_stack_than_its_threads_is_whole(scene, callers):
    assert_whole_through(profile_scene(scene), *CHAIN, *callers)


def test_code_that_was_moved_to_anonymous_pages_keeps_its_names():
    assert_whole_through(profile_scene("moved"), *CHAIN, "in_moved_page", "moving", "main")


def test_the_vdso_is_unwound():
    rows = samples(profile_scene("vdso"))
    inside = [row for row in rows if row.user and row.user[0]["module"] == "[vdso]"]
    assert total(inside) > 0.25 * total(rows)
    assert_share(inside, lambda row: row.whole and row.passes("reading_the_clock", "main"), 0.98)


def test_a_library_loaded_and_unloaded_during_the_profile():
    with staged(workload("stacks"), "dlopen", SCENE_MS, workload("stacks_plugin")) as stage:
        profile = stage.profile()
    assert_whole_through(profile, *CHAIN, "plugin_call", "loading", "main")
    (frame,) = [frame for frame in profile["frames"] if frame["function"] == "plugin_call"]
    assert frame["module"] == str(workload("stacks_plugin"))
    assert frame["line"] == marked_line("stacks_plugin.c", "plugin_call")


def test_kernel_frames_come_before_the_user_frames_that_called_them():
    def reads(row):
        kernel = row.frames[: len(row.frames) - len(row.user)]
        return (
            all(frame["module"] == "[kernel]" for frame in kernel)
            and any(frame["function"] == "vfs_read" for frame in kernel)
            and row.whole
            and row.passes("reading_zeroes", "main")
        )

    assert_share(samples(profile_scene("kernel")), reads, 0.8)


def test_unwinding_goes_on_past_an_untouched_array():
    assert_whole_through(profile_scene("hole"), *CHAIN, "untouched_array", "main")


def test_a_deep_stack_that_fits_has_every_frame():
    rows = samples(profile_scene("deep", "300x100"))
    assert_share(rows, lambda row: row.whole and row.names.count("descend") == 300)


@pytest.mark.parametrize("shape", ["100x4000", "1000x16"], ids=["bytes", "frames"])
def test_a_stack_deeper_than_the_copy_is_marked_as_cut(shape):
    profile = profile_scene("deep", shape)
    rows = [row for row in samples(profile) if row.passes("outer")]
    assert_share(rows, lambda row: row.end == "cut" and set(row.names[-20:]) == {"descend"}, 1)
    assert profile["cpu_profile"]["whole_share"] < 0.1
