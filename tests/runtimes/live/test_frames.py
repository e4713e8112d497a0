"""One workload in six languages, already running when perfbpf comes, with no flag."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from harness import runtimes
from harness.containers import staged_in_container
from harness.exports import folded, pprof
from harness.paths import PERFBPF, workload_source
from harness.processes import run
from harness.profiler import profile_of, profiling
from harness.runtimes import DEBIAN, assert_hot_frames, hot_samples, passes, place
from harness.stacks import FAST, assert_share, report, samples, staged

PYTHON = DEBIAN["python"]
MS = 600
# Other ways in which Debian's versions run code.
MODES = [
    replace(DEBIAN["java"], release="interpreted", flags=("-Xint",)),
    replace(DEBIAN["node"], release="interpreted", flags=("--no-opt",)),
    replace(DEBIAN["php"], release="opcache", flags=("-dopcache.enable_cli=1",)),
]


@pytest.fixture(scope="module", params=runtimes.VERSIONS + MODES, ids=str)
def hot(request):
    version = request.param
    with staged(*version.command(), MS) as stage:
        stage.play()  # until it is compiled
        listed = json.loads(run(PERFBPF, "features", "--json", "-p", stage.pid).stdout)
        return version, stage.profile(), listed["processes"]


def test_stacks_are_whole_and_named(hot):
    version, profile, _ = hot
    assert_hot_frames(profile, version)


def test_callers_have_the_line_of_their_call(hot):
    version, profile, _ = hot
    rows = [row for row in hot_samples(profile, version) if place(row.frames, version, "heavy")]
    assert_share(rows, lambda row: passes(row.frames, version, "heavy", "outer"), 0.95)


def test_the_report_and_features_say_which_runtime_it_is(hot):
    version, profile, (listed,) = hot
    (runtime,) = profile["runtimes"]
    assert runtime["language"] == version.language and runtime["named"] and listed["readable"]
    assert (listed["runtime"], listed["version"]) == (runtime["name"], runtime["version"])
    assert f"{runtime['name']} {runtime['version']}" in profile.stdout
    assert not version.release[0].isdigit() or runtime["version"].startswith(
        version.release.rstrip("t")
    )


def test_a_thread_that_slept_before_the_attach_has_its_line(hot):
    """Goroutines are looked for only under a request."""
    version, profile, _ = hot
    assert bool(runtimes.dozing(profile, version)) == (version.kind != "go")


def test_compiled_php_has_its_functions_and_no_stale_line():
    flags = ("-dopcache.enable_cli=1", "-dopcache.jit=function", "-dopcache.jit_buffer_size=8M")
    php = replace(DEBIAN["php"], flags=flags)
    with staged(*php.command(), MS) as stage:
        rows = [row for row in samples(stage.profile()) if "heavy" in row.names]
    assert_share(rows, lambda row: (row.names[0], row.user[0]["line"]) == ("heavy", 0))
    assert_share(rows, lambda row: passes(row.frames, php, "heavy", "outer"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "profile.json"
    with staged(*PYTHON.command(), MS) as stage:
        path.write_text(json.dumps(stage.profile()))
    return path


def test_native_frames_lie_between_a_callback_and_its_caller(saved):
    rows = [row for row in samples(json.loads(saved.read_text())) if "größe" in row.names]

    def is_interleaved(row):
        between = row.user[row.names.index("größe") + 1 : row.names.index("outer")]
        return {frame["language"] for frame in between} == {"native"} and row.passes(
            "outer", "<module>", "Py_RunMain"
        )

    assert_share(rows, is_interleaved, 0.98)


def test_every_view_and_format_has_the_names(saved):
    at_line = f"hot_python.py:{PYTHON.line('heavy')}"
    assert re.search(f"heavy.*{at_line}", report(saved).decode())
    assert at_line in report(saved, "--view", "cpu").decode()
    assert at_line in pprof(saved, "-top", "-lines")
    assert "größe" in report(saved, "--format", "html").decode()
    assert any({"heavy", "outer"} <= set(frames) for frames, _ in folded(saved))
    assert any("doze" in frames for frames, _ in folded(saved, "wall"))


@pytest.mark.parametrize("kind", ["python", "ruby", "php", "node", "java"])
def test_a_command_is_named_from_its_start(kind):
    version = DEBIAN[kind]
    profile = profile_of(*FAST, "--", "sh", "-c", 'echo | "$@"', "sh", *version.command(), MS)
    assert_hot_frames(profile, version, at_least=0.5)  # the rest is its start


def test_a_container_is_named(tmp_path):
    root = tmp_path / "rootfs"
    for path in PYTHON.program, *re.findall(r"/\S+", run("ldd", PYTHON.program).stdout):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    library = run(PYTHON.program, "-c", "import os; print(os.__file__[:-6])").stdout.strip()
    large = shutil.ignore_patterns("test", "config-*", "__pycache__")
    shutil.copytree(library, root / library[1:], symlinks=True, ignore=large)
    shutil.copy(workload_source(PYTHON.source()), root)
    with staged_in_container(tmp_path, PYTHON.program, f"/{PYTHON.source()}", MS) as stage:
        profile = stage.profile()
    assert_hot_frames(profile, PYTHON)
    assert runtimes.dozing(profile, PYTHON)


def test_an_unknown_version_gives_native_frames_and_one_note(tmp_path):
    php = DEBIAN["php"]
    release = run(php.program, "-r", "echo PHP_VERSION;").stdout.encode()
    future = tmp_path / "php"
    with open(shutil.which(php.program), "rb") as program:
        future.write_bytes(program.read().replace(release, b"9" + release[1:]))
    future.chmod(0o755)
    with staged(future, "-n", workload_source(php.source()), MS) as stage:
        profile = stage.profile()
    assert_share(samples(profile), lambda row: row.whole and row.passes("execute_ex"))
    assert {frame["language"] for frame in profile["frames"]} <= {"native", "kernel"}
    assert [runtime["named"] for runtime in profile["runtimes"]] == [False]
    assert len([note for note in profile["notes"] if "PHP" in note]) == 1


ALLOCATING = """
def small():
    return bytes(20_000)
def large():
    return bytes(100_000)
print("ready", flush=True)
input()
for _ in range(300):
    small(), large(), large()
print("done", flush=True)
input()
"""


def test_allocation_sites_are_lines_of_the_language(tmp_path):
    (tmp_path / "app.py").write_text(ALLOCATING)
    with staged(PYTHON.program, tmp_path / "app.py") as stage:
        with profiling(stage.pid, "--heap", "exact") as profile:
            stage.play()
    sites = profile["heap"]["sites"]
    found = {(row["function"], row["line"]): row["count"] for row in sites if row["count"] >= 300}
    assert found == {("small", 3): 300, ("large", 5): 600}
