"""scripts/layers/check.py, on a tiny tree of its own."""

import sys

import pytest

from harness.paths import ROOT
from harness.processes import run

CLEAN = {
    "scripts/layers/layers.txt": "# A comment.\nbpf\nuser/low\nuser/high user/low\n",
    "bpf/hook.bpf.c": "int hook;\n",
    "user/low/a.h": "#pragma once\nvoid a(void);\n",
    "user/low/a.c": '#include "low/a.h"\nvoid a(void) {}\n',
    "user/low/b.h": '#pragma once\n#include "low/a.h"\nvoid b(void);\n',
    "user/low/b.c": '#include "low/b.h"\nvoid b(void) { a(); }\n',
    "user/high/other.h": "#pragma once\n",
    "user/high/other.c": "void other(void) {}\n",
    "user/high/top.c": '#include "low/b.h"\nvoid top(void) { b(); }\n',
}
FORBIDDEN = "user/low/a may not use user/high/other."
CIRCLE = (
    "A circle: user/low/a -> user/low/b -> user/low/a.",
    "A circle: user/low/b -> user/low/a -> user/low/b.",
)
# A file, what is added to it, and how the one fault begins. No call here has an include to show it.
FAULTS = {
    "forbidden include": ("user/low/a.c", '#include "high/other.h"\n', FORBIDDEN),
    "forbidden call": ("user/low/a.c", "void other(void); void up(void) { other(); }\n", FORBIDDEN),
    "include circle": ("user/low/a.h", '#include "low/b.h"\n', CIRCLE),
    "circle of calls": ("user/low/a.c", "void b(void); void back(void) { b(); }\n", CIRCLE),
    "folder with no row": ("user/new/c.c", '#include "low/a.h"\n', "user/new/c is in no layer."),
}


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for source in (name for name in files if name.endswith(".c")):
        built = (folder / "build" / source).with_suffix(".o")
        built.parent.mkdir(parents=True, exist_ok=True)
        run("cc", "-Iuser", "-c", "-o", built, source, cwd=folder)
    return run(sys.executable, ROOT / "scripts/layers/check.py", "build", cwd=folder, check=False)


def test_a_clean_tree_passes(tmp_path):
    result = check(tmp_path, CLEAN)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, added, said", FAULTS.values(), ids=FAULTS)
def test_a_fault_is_refused_in_one_line(tmp_path, name, added, said):
    result = check(tmp_path, CLEAN | {name: CLEAN.get(name, "") + added})
    (fault,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert fault.startswith(said)
