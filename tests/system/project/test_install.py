"""A clone of HEAD is built once, then installed by make. tests/static has the package."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import servers
from harness.loads import closed_loop
from harness.paths import ROOT, files_in
from harness.processes import run
from harness.users import profiling_by
from test_links import PAGES, links

BUILD_TIMEOUT_S = 600
UNIT = "lib/systemd/system/perfbpf.service"
STAGED_PREFIX = "/opt/perfbpf"


def make(clone, *arguments):
    # The make that runs the tests would pass its own BUILD on.
    environment = {name: os.environ[name] for name in ("PATH", "BPFTOOL") if name in os.environ}
    command = ["make", "-s", "-j2", "CFLAGS=-O0", *arguments]
    subprocess.run(command, cwd=clone, env=environment, timeout=BUILD_TIMEOUT_S, check=True)


@pytest.fixture(scope="module")
def built():
    with tempfile.TemporaryDirectory(prefix="perfbpf-test-") as name:
        top = Path(name)
        clone, prefix, stage = top / "clone", top / "prefix", top / "a stage"
        (top / "config").write_text("[safe]\ndirectory = *\n")  # root clones a user's checkout
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(top / "config")}
        run("git", "clone", "--depth=1", ROOT.as_uri(), clone, env=environment)
        make(clone, "install", f"PREFIX={prefix}")
        make(clone, "install", f"PREFIX={STAGED_PREFIX}", f"DESTDIR={stage}")
        # Nothing that is installed may lean on the place where it was built.
        clone = clone.rename(top / "moved")
        yield SimpleNamespace(clone=clone, prefix=prefix, stage=stage)


@pytest.fixture(scope="module")
def options(built):
    """The long options of each command, by --help. The default command is ""."""
    binary = built.prefix / "bin/perfbpf"
    names = re.findall(r"^  (?:sudo )?perfbpf ([a-z]+)", run(binary, "--help").stdout, re.M)
    assert {"report", "diff", "features"} <= set(names)
    helps = {name: run(binary, *name.split(), "--help").stdout for name in ("", *names)}
    row = re.compile(r"^  (?:-\w,|   ) (--[\w-]+)", re.M)
    return {name: set(row.findall(text)) for name, text in helps.items()}


def test_the_installed_program_profiles_a_server(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    binary = built.prefix / "bin/perfbpf"
    with servers.known() as server:
        with profiling_by([binary], server.pid, "-o", "saved.json") as profile:
            closed_loop(server.address, b"compute 2000\n", each=50)
    assert profile["requests"]["count"] == 50
    assert 1.5 < profile["requests"]["demand_ms"] < 4
    assert json.loads(run(binary, "report", "saved.json", "--json").stdout)["requests"]["count"]
    assert "<script>" in run(binary, "report", "saved.json", "--format", "html").stdout


def test_the_schemas_are_installed(built):
    installed = (built.prefix / "share/doc/perfbpf/docs").glob("*.schema.json")
    names = {file.name.partition(".")[0] for file in installed}
    assert names == {"profile", "diff", "curve", "check", "doctor"}


def test_the_installed_manual_has_what_it_links_to(built):
    pages = list((built.prefix / "share/doc/perfbpf").rglob("*.md"))
    assert len(pages) == len(PAGES)
    assert [target for page in pages for target, _ in links(page) if not target.exists()] == []


def test_destdir_is_not_in_the_files_and_uninstall_removes_only_them(built):
    staged = built.stage / STAGED_PREFIX.lstrip("/")
    assert files_in(staged) == files_in(built.prefix)
    assert f"ExecStart={STAGED_PREFIX}/bin/perfbpf serve" in (staged / UNIT).read_text()
    (staged / "bin/other").touch()
    make(built.clone, "uninstall", f"PREFIX={STAGED_PREFIX}", f"DESTDIR={built.stage}")
    assert files_in(built.stage) == {"opt/perfbpf/bin/other"}
    assert not list(staged.rglob("perfbpf"))


def test_the_man_page_has_the_programs_version(built):
    version = run(built.prefix / "bin/perfbpf", "--version").stdout.strip()
    assert f'"{version}"' in (built.prefix / "share/man/man1/perfbpf.1").read_text()


def test_systemd_accepts_the_unit_and_finds_it_confined(built):
    environment = {**os.environ, "MANPATH": str(built.prefix / "share/man")}
    verified = run("systemd-analyze", "verify", built.prefix / UNIT, env=environment)
    assert "perfbpf" not in verified.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=40", built.prefix / UNIT)


def test_the_man_page_has_each_commands_options(built, options):
    page = run("man", "--warnings", "-E", "ascii", "-M", built.prefix / "share/man", "perfbpf")
    assert page.stderr == ""
    parts = re.split(r"^   perfbpf ?(\w*)$", page.stdout, flags=re.M)
    sections = dict(zip(parts[1::2], parts[2::2]))
    assert sections.keys() == options.keys()
    for name, text in sections.items():
        listed = set(re.findall(r"^       (?:-\w, )?(--[\w-]+)", text, re.M))
        assert listed == options[name] - {"--help", "--version"}


def bash_offers(share, lines):
    script = """source "$0"; for line; do
        read -ra COMP_WORDS <<<"$line."; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        COMP_WORDS[-1]=${COMP_WORDS[-1]%.}; _perfbpf; echo "${COMPREPLY[*]}"; done"""
    file = share / "bash-completion/completions/perfbpf"
    return run("bash", "-c", script, file, *lines).stdout.splitlines()


def fish_offers(share, lines):
    script = """source $argv[1]; for line in $argv[2..]
        echo (complete -C $line | string replace -r '\t.*' ''); end"""
    file = share / "fish/vendor_completions.d/perfbpf.fish"
    return run("fish", "--no-config", "-c", script, file, *lines).stdout.splitlines()


def zsh_offers(share, lines):
    """zsh completes only on a terminal. Its compadd is wrapped, to print what matches."""
    setup = r"""
        fpath=($FOLDER $fpath); autoload compinit; compinit -u -D
        compadd() {
            if (( ${@[(I)-[OAD]]} )); then builtin compadd "$@"; return; fi
            local -a hits; builtin compadd -O hits "$@"; offers+=($hits); builtin compadd "$@"
        }
        offer() { offers=(); _main_complete; compstate[list]=; print -r -- $offers >>$REPLIES }
        zle -C offer complete-word offer; bindkey '^I' offer
        zle-line-init() { print editing }; zle -N zle-line-init
    """
    script = r"""
        zmodload zsh/zpty; zpty z zsh -f -i; zpty -w z 'eval $SETUP'
        for line; do zpty -r z out '*editing*'; zpty -w z $line$'\t\C-u'; done
        zpty -r z out '*editing*'; zpty -d z
    """
    with tempfile.NamedTemporaryFile("r") as replies:
        names = {"FOLDER": share / "zsh/site-functions", "REPLIES": replies.name}
        environment = {"PATH": os.environ["PATH"], "TERM": "vt100", "SETUP": setup, **names}
        run("zsh", "-f", "-c", script, "zsh", *lines, env=environment, errors="replace")
        return replies.read().splitlines()


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers, fish_offers])
def test_shells_complete(built, options, offers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("saved.json").touch()
    expected = {" ".join(["perfbpf", *name.split(), "--"]): own for name, own in options.items()}
    expected |= {
        "perfbpf rep": {"report"},
        "perfbpf --heap ": {"off", "sampled", "exact", "live"},
        "perfbpf report --view of": {"offcpu"},
        "perfbpf diff --format ": {"text", "json", "html"},
        "perfbpf report sav": {"saved.json"},
        "perfbpf -o sav": {"saved.json"},
        "perfbpf -- sha256su": {"sha256sum"},
    }
    replies = offers(built.prefix / "share", list(expected))
    assert dict(zip(expected, (set(reply.split()) for reply in replies))) == expected
