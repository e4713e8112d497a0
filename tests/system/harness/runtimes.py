"""The versions of each language, and what the hot workload is known to do in all of them.

Debian's are always there. PERFBPF_RUNTIMES, the folder of scripts/install-runtimes, adds others.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from .paths import ROOT, workload, workload_source
from .processes import run
from .stacks import assert_share, marked_line, samples, share

SNAPSHOTS = ROOT / "tests/runtimes/snapshots"
FOLDER = os.environ.get("PERFBPF_RUNTIMES")
SUFFIXES = {"python": "py", "ruby": "rb", "php": "php", "node": "js", "go": "go"}


@dataclass(frozen=True)
class Version:
    kind: str
    release: str
    program: str
    flags: tuple = ()

    def __str__(self):
        return f"{self.kind}-{self.release}"

    @property
    def language(self):
        return "javascript" if self.kind == "node" else self.kind

    def source(self, name="hot"):
        if self.kind == "java":
            return f"{name.title()}Java.java"
        return f"{name}_{self.kind}.{SUFFIXES[self.kind]}"

    def line(self, mark, name="hot"):
        return marked_line(self.source(name), mark)

    def command(self, name="hot", copy_to=None):
        """With `copy_to`, a folder, no path of the project's is in the process."""
        source = workload_source(self.source(name))
        if self.kind == "java":
            source = workload(f"{source.stem}.class")
        if copy_to:
            source = Path(shutil.copy(source, copy_to))
        if self.kind == "java":
            options = ["-XX:-UsePerfData", *self.flags, "-cp", source.parent]
            return [self.program, *options, source.stem]
        if self.kind != "go":
            return [self.program, *self.flags, source]
        if self.release == "debian" and not copy_to:
            return [workload(f"{source.stem}_stripped")]
        built = Path(FOLDER, "built", f"{source.stem}-{self.release}")
        env = os.environ | {"GOCACHE": str(built.parent / "cache"), "CGO_ENABLED": "0"}
        run(self.program, "build", "-ldflags=-s -w", *self.flags, "-o", built, source, env=env)
        return [built]


def listed():
    """The kind and release of each version in scripts/runtimes.txt."""
    return re.findall(r"^(\w+)-(\d\S*)", (ROOT / "scripts/runtimes.txt").read_text(), re.M)


DEBIAN = {kind: Version(kind, "debian", kind) for kind in ("java", "go", "node", "php", "ruby")}
DEBIAN["python"] = Version("python", "debian", "/usr/bin/python3")
OTHERS = [
    Version(kind, release, f"{FOLDER}/{kind}-{release}/bin/{kind}")
    for kind, release in (listed() if FOLDER else [])
]
VERSIONS = [*DEBIAN.values(), *OTHERS]


def each_version(*kinds):
    chosen = [version for version in VERSIONS if not kinds or version.kind in kinds]
    return pytest.mark.parametrize("version", chosen, ids=str)


def is_function(name, function):
    """Whatever qualifies it."""
    return re.split(r"[.:#]", name)[-1] == function


def own_frames(frames, version, name="hot"):
    return [frame for frame in frames if Path(frame["file"]).name == version.source(name)]


def place(frames, version, function):
    """The line at which the workload's function is among these frames, or None."""
    own = own_frames(frames, version)
    return next((row["line"] for row in own if is_function(row["function"], function)), None)


def passes(frames, version, function, call):
    """Whether it is in that function, which `outer` called at that marked line."""
    called_at = place(frames, version, "outer")
    return place(frames, version, function) is not None and called_at == version.line(call)


def hot_samples(profile, version):
    """Without the compilers' threads, which run none of the language."""
    rows = [row for row in samples(profile) if row.user]
    tids = {row.tid for row in rows if own_frames(row.frames, version)}
    return [row for row in rows if row.tid in tids]


def heavy_share(rows, version):
    return share(rows, lambda row: place(row.frames, version, "heavy") is not None)


def assert_hot_frames(profile, version, at_least=0.98):
    rows = hot_samples(profile, version)

    def is_named(row):
        return row.whole and own_frames(row.frames, version) and "(unknown)" not in row.names

    assert_share(rows, is_named, at_least)
    # By its count of turns, `heavy` does three quarters of the work.
    rows = [row for row in rows if place(row.frames, version, "outer")]
    assert 0.55 < heavy_share(rows, version) < 0.9
    assert share(rows, lambda row: place(row.frames, version, "größe") is not None) > 0.1


def dozing(profile, version):
    """The waits in `doze`, at its line."""

    def is_there(part):
        frames = [profile["frames"][at] for at in profile["stacks"][part["stack"]]["frames"]]
        return place(frames, version, "doze") == version.line("doze")

    return [wait for wait in profile["waits"] if any(map(is_there, wait["stacks"]))]


def replayed(path, *pid):
    """The stacks of a recording, which is first made if a process is given."""
    keys = ("function", "file", "line")
    text = run(workload("recorder"), path, *pid).stdout
    stacks = [[line.split("\t") for line in part.splitlines()] for part in text.split("\n\n")]
    return [
        [dict(zip(keys, (name, file, int(line)))) for name, file, line in filter(any, stack)]
        for stack in stacks
    ]


def shows_the_callback_and_the_sleeper(stacks, version):
    """Go's running goroutines are native frames. Node and PHP have one thread."""
    computes = any(passes(stack, version, "größe", "callback") for stack in stacks)
    sleeps = any(place(stack, version, "doze") == version.line("doze") for stack in stacks)
    return (computes or version.kind == "go") and (sleeps or version.kind in ("node", "php"))
