"""perfbpf doctor, and generated code mapped back to its source. The rules have their own tests."""

import gzip
import json
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from harness.paths import FIRST_FORMAT, PERFBPF
from harness.processes import batch, run
from harness.profiler import parse_profile, profile_of
from harness.users import as_user

ORIGINAL = """\
task worker:
    repeat 40:
        with ledger:
            pause 5ms
        churn 1000000
start 4 worker
"""
WITH_LEDGER, CHURN = 3, 5

# What a compiler might make of it. @N stands for a reference to line N.
GENERATED = """\
#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
@1
static void *worker(void *unused) {
@2
    for (int i = 0; i < 40; i++) {
@3
        pthread_mutex_lock(&ledger);
@4
        usleep(5000);
        pthread_mutex_unlock(&ledger);
@5
        for (volatile int n = 0; n < 1000000; n++) {JOIN}
            for (volatile int m = 0; m < 1; m++);
    }
    return unused;
}
@6
int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, worker, 0);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
}
"""
LOCK_CALL = "pthread_mutex_lock(&ledger);"


def build_and_profile(folder, reference, join):
    source, original = folder / "src" / "gen.c", folder / "src" / "app.clr"
    source.parent.mkdir()
    original.write_text(ORIGINAL)
    source.write_text(re.sub(r"@(\d)", reference, GENERATED).replace("{JOIN}\n", join))
    run("gcc", "-O1", "-g", "-pthread", "gen.c", "-o", folder / "app", cwd=source.parent)
    profile = profile_of("-F", 499, "--", folder / "app")
    saved = folder / "profile.json"
    saved.write_text(json.dumps(profile))
    mapping = ("--line-marker", "CLR", "--original", original)
    return SimpleNamespace(
        profile=profile, saved=saved, source=source, original=original, mapping=mapping
    )


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return build_and_profile(tmp_path_factory.mktemp("marked"), r"// CLR:\1", "\n")


def doctor(*arguments):
    return json.loads(run(PERFBPF, "doctor", "--json", *arguments).stdout)


def lock_finding(*arguments):
    findings = doctor(*arguments)["findings"]
    return next(row for row in findings if row["id"] == "lock_contention")


def with_file(marked, folder, path):
    """The profile, with `path` in place of its source file's."""
    edited = folder / "edited.json"
    text = marked.saved.read_text()
    edited.write_text(text.replace(json.dumps(str(marked.source)), json.dumps(str(path))))
    return edited


def worker_lines(profile):
    (row,) = [row for row in profile["cpu_profile"]["functions"] if row["function"] == "worker"]
    return row["lines"]


def test_a_finding_has_evidence_its_line_advice_and_a_gain(marked):
    finding = lock_finding(marked.saved)
    line = marked.source.read_text().splitlines()[finding["line"] - 1]
    assert finding["source"]["text"] == line.strip() == LOCK_CALL
    assert not finding["source"]["newer_than_profile"]
    text = " ".join(run(PERFBPF, "doctor", marked.saved).stdout.split())
    assert re.search(r"Finding \d Lock contention in worker", text)
    assert f"gen.c:{finding['line']} | {LOCK_CALL}" in text
    for part in ("text", "advice", "gain"):
        assert finding[part] and finding[part] in text


def test_the_summary_names_the_top_finding_and_the_next_step(marked):
    text = run(PERFBPF, "report", marked.saved).stdout
    assert re.search(r"^Findings (.*\n)? +Lock contention in worker \(gen.c:9\)", text, re.M)
    assert re.search(rf"perfbpf doctor ({re.escape(str(marked.saved))}|FILE)$", text, re.M)


def test_an_older_profile_gets_findings_without_root(marked, public_dir):
    older = public_dir / "older.json"
    older.write_text(json.dumps({k: v for k, v in marked.profile.items() if k != "findings"}))
    binary = shutil.copy(PERFBPF, public_dir)
    assert "Lock contention" in run(*as_user(), binary, "doctor", older).stdout
    assert "unchecked" in doctor(FIRST_FORMAT)


def test_a_healthy_program_is_told_what_was_not_checked(tmp_path):
    saved = tmp_path / "healthy.json"
    with batch() as job:
        run(PERFBPF, "-p", job.pid, "-d", 0.3, "-o", saved, "--syscalls", "off", "--heap", "off")
    report = doctor(saved)
    assert report["findings"] == []
    assert {"syscalls", "allocations", "leaks"} <= {row["id"] for row in report["unchecked"]}
    text = run(PERFBPF, "doctor", saved).stdout
    assert "nothing to fix" in text and "--syscalls exact" in text


def test_what_was_measured_is_not_called_unchecked(marked):
    assert not {"syscalls", "cpu"} & {row["id"] for row in doctor(marked.saved)["unchecked"]}


def test_line_directives_lead_to_the_original(tmp_path):
    built = build_and_profile(tmp_path, r'#line \1 "app.clr"', "")
    finding = lock_finding(built.saved)
    assert (finding["file"], finding["line"]) == (str(built.original), WITH_LEDGER)
    assert finding["source"]["text"] == "with ledger:"
    top = worker_lines(built.profile)[0]
    assert (top["file"], top["line"]) == (str(built.original), CHURN)


def test_markers_lead_to_the_original_in_every_view_and_format(marked):
    finding = lock_finding(marked.saved, *marked.mapping)
    assert (finding["file"], finding["line"]) == (str(marked.original), WITH_LEDGER)
    assert finding["source"]["text"] == "with ledger:"

    report = (PERFBPF, "report", marked.saved)
    for view, line in (("summary", WITH_LEDGER), ("offcpu", WITH_LEDGER), ("cpu", CHURN)):
        assert "gen.c:" in run(*report, "--view", view).stdout
        text = run(*report, "--view", view, *marked.mapping).stdout
        assert f"app.clr:{line}" in text and "gen.c" not in text
    assert "gen.c" not in run(*report, "--json", *marked.mapping).stdout
    pprof = marked.saved.with_name("cpu.pb.gz")
    run("sh", "-c", '"$@" > "$0"', pprof, *report, "--format", "pprof", *marked.mapping)
    names = gzip.decompress(pprof.read_bytes())
    assert b"app.clr" in names and b"gen.c" not in names


def test_generated_lines_of_one_original_line_add_up(marked):
    mapped = parse_profile(run(PERFBPF, "report", marked.saved, "--json", *marked.mapping).stdout)
    parts = [row["share"] for row in worker_lines(marked.profile) if row["line"] in (14, 15)]
    (whole,) = [row["share"] for row in worker_lines(mapped) if row["line"] == CHURN]
    assert len(parts) >= 2 and whole == pytest.approx(sum(parts), abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_moved_tree_saved_on_windows_reads_the_same(marked, tmp_path, encoding):
    edited = with_file(marked, tmp_path, "/gone/project/src/gen.c")
    assert lock_finding(edited)["source"] is None
    (tmp_path / "src").mkdir()
    (tmp_path / "gen.c").write_text("another file of that name\n" * 30)
    for path in (marked.source, marked.original):
        (tmp_path / "src" / path.name).write_text(path.read_text(), encoding, newline="\r\n")
    assert lock_finding(edited, "--source-dir", tmp_path)["source"]["text"] == LOCK_CALL
    mapping = ("--line-marker", "CLR", "--original", tmp_path / "src/app.clr")
    source = lock_finding(edited, "--source-dir", tmp_path, *mapping)["source"]
    assert source["text"] == "with ledger:"


def test_a_file_written_after_the_profile_is_flagged(marked, tmp_path):
    copy = shutil.copy(marked.source, tmp_path)
    os.utime(copy, (0, marked.profile["window"]["start_unix_s"] + 60))
    text = run(PERFBPF, "doctor", marked.saved, "--source-dir", tmp_path).stdout
    assert "newer than the profile" in text


def test_only_source_files_of_bounded_size_are_read(marked, tmp_path):
    os.mkfifo(tmp_path / "pipe.c")
    (tmp_path / "folder.c").mkdir()
    for name in ("huge.c", "id_key", ".env", "fine.c"):
        (tmp_path / name).write_text("private\n" * 30)
    os.truncate(tmp_path / "huge.c", 33 << 20)
    for name in ("pipe.c", "folder.c", "huge.c", "id_key", ".env"):
        assert lock_finding(with_file(marked, tmp_path, tmp_path / name))["source"] is None
    assert lock_finding(with_file(marked, tmp_path, tmp_path / "fine.c"))["source"]

    tree = tmp_path / "tree"
    tree.mkdir()
    (tree / "link.c").symlink_to(tmp_path / "fine.c")
    for path in (tmp_path / "fine.c", "../fine.c", "link.c"):
        edited = with_file(marked, tmp_path, path)
        assert lock_finding(edited, "--source-dir", tree)["source"] is None


def test_source_text_stays_text(marked, tmp_path):
    (tmp_path / "gen.c").write_bytes((b"\x1b[2J\xff\xe2\x80\xae" + b"x" * 5000 + b"\n") * 30)
    text = run(PERFBPF, "doctor", marked.saved, "--source-dir", tmp_path).stdout
    assert "| \\x1b[2J" in text and not {"\x1b", "\u202e"} & set(text)
    assert max(map(len, text.splitlines())) <= 100
    assert lock_finding(marked.saved, "--source-dir", tmp_path)["source"]["text"][0] == "\x1b"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["second.json"], "one saved profile"),
        (["--format", "folded"], "text or json"),
        (["--source-dir", "missing"], "not a folder"),
        (["--line-marker", "CLR"], "need each other"),
        (["--line-marker", "CLR", "--original", "missing"], "No such file"),
        (["--line-marker", "// CLR", "--original", "app.clr"], "not a marker's prefix"),
        (["--line-marker", "XYZ", "--original", "app.clr"], "// XYZ:42"),
    ],
)
def test_wrong_usage_names_its_cause(marked, arguments, cause):
    result = run(PERFBPF, "doctor", marked.saved, *arguments, check=False, cwd=marked.source.parent)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and result.stderr.count("\n") == 1
