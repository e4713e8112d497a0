"""Every command and option that perfbpf suggests is run.

Those that are spelled out are found in the strings of user/, so a new one is tried without being
listed here. Those that are put together for a profile are found in its reports.
"""

import functools
import os
import re
import shlex
import shutil

import pytest

from harness.paths import PERFBPF, ROOT
from harness.processes import run
from harness.saved import write_profile
from harness.users import USER

DONE, CANNOT_PROFILE = 0, 3
NO_PID = "999999999"

# Where options are defined or passed on, and not suggested.
NOT_ADVICE = ("cli/options.c", "cli/main.c", "cli/top/detail.c", "serve/job/", "/vendor/")
# Another program's command, or its options alone.
FOREIGN = re.compile(
    r"\b(?:ulimit|readelf|nm|mount|objcopy|node|sysctl|gunicorn's|gunicorn|var\()(?: ?-[-\w=]+)+"
    r"|--workers|--yjit-perf|-X perf|(?<=with )-g\b"
)
# The help's names for values that are one of a few words. After such an option, any word but
# these is taken for its value. After another, a plain word goes on with the sentence.
CHOICES = {"MODE", "VIEW", "FORMAT", "MARKERS"}
PROSE = {"and", "or", "to", "with", "for", "takes", "mode", "is"}
PLACEHOLDERS = {
    "FILE": "high.json",
    "FILE...": "low.json high.json",
    "BEFORE": "low.json",
    "AFTER": "high.json",
    "PID": NO_PID,
    "PIDS": NO_PID,
    "COMMAND": "true",
    "PATH": "none",
    "ID": "none",
    "NAME": "none",
    "DIR": "recordings",
    "CLR": "CLR",
    "ADDR:PORT": ":0",
    "'KEY<VALUE'": "'requests.count>1'",
    '"$(pgrep NAME)"': f"'{NO_PID}\n{NO_PID}'",
    "uprobe:FUNCTION": "uprobe:work",
}
# A value that is filled in at run time.
FORMAT = re.compile(r"%[-.*\d]*[a-z]+")
# The first command that has an option tries it, with what else it needs.
COMMANDS = {
    "report": "fresh.json",
    "check": "high.json --budget 'requests.count>1'",
    "profile": "",
    "serve": "--listen :0 --record recordings",
    "features": "",
}
COMPANIONS = {
    "--follow": "--listen :0 --unit none",
    "--line-marker": "high.json --source-dir . --original server.c",
    "--original": "high.json --source-dir . --line-marker CLR",
}
FILES = {"-o": "new.json", "--budgets": "budgets.txt", "--token-file": "token"}
TARGETS = {"-p", "--cgroup", "--container", "--unit", "-a", "--"}

STRING = r'"(?:[^"\\\n]|\\.)*"'
TOKENS = re.compile(
    rf"/\*.*?\*/|//[^\n]*|'(?:[^'\\\n]|\\.)'|`[^`]*`|{STRING}(?:[\s+\\]*{STRING})*", re.S
)
WORD = r"""(?:"[^"]*"|'[^']*'|FILE\.\.\.|[^\s,;()]*[^\s,;().:])"""
OPTION = re.compile(rf"(?<![^\s(])(--[a-z][a-z-]*[a-z]|-[a-zA-Z])(?![\w*-])(?: ({WORD}))?")
COMMAND = re.compile(rf"perfbpf (?=[a-z-])((?:{WORD} ?)+)")


def strings_in(source):
    for token in TOKENS.findall(source):
        if token[0] == '"':
            yield "".join(part[1:-1] for part in re.findall(STRING, token)).replace('\\"', '"')
        elif token[0] == "`":
            yield token[1:-1]


def advice():
    for file in sorted((ROOT / "user").rglob("*")):
        if file.suffix in (".c", ".h", ".js") and not any(x in str(file) for x in NOT_ADVICE):
            yield from (FOREIGN.sub("", text) for text in strings_in(file.read_text()))


@functools.cache
def help_of(command):
    return run(PERFBPF, command, "--help").stdout


@functools.cache
def owner_of(option):
    """The command, and the help's name for the option's value, if it takes one."""
    for command in COMMANDS:
        for row in re.findall(r"^  (?:(-\w), |    )(--[\w-]+) (\S*)", help_of(command), re.M):
            if option in row[:2]:
                return command, row[2]
    return None, ""


def filled(word):
    return PLACEHOLDERS.get(word, word)


def with_target(line):
    is_saved = line.split()[0] in ("report", "doctor", "diff", "curve", "check", "features")
    return line if is_saved or TARGETS & set(line.split()) else f"{line} -p {NO_PID}"


def lines_for_options(text):
    for option, value in OPTION.findall(text):
        command, takes_value = owner_of(option)
        is_prose = value in PROSE if takes_value in CHOICES else re.fullmatch("[a-z]+", value)
        if not command:
            yield f"profile {option}"
        elif takes_value and (not value or is_prose or FORMAT.search(value)):
            continue  # it exists, and no value is suggested
        else:
            words = [COMPANIONS.get(option, COMMANDS[command]), option]
            yield with_target(" ".join([command, *words, filled(value) if takes_value else ""]))


def lines_for_commands(text):
    """A command ends at the first word that is neither an option, a value nor a placeholder."""
    names = re.findall(r"^  (?:sudo )?perfbpf ([a-z]+)", help_of("profile"), re.M)
    for found in COMMAND.findall(text.replace("[", "").replace("]", "")):
        first, *rest = re.findall(WORD, found)
        if first not in names and not first.startswith("-"):
            assert not rest or not (rest[0] in PLACEHOLDERS or rest[0][0] == "-"), text
            continue
        words = [first]
        for word in rest:
            is_value = words[-1] == "--" or owner_of(words[-1])[1]
            if not (is_value or word in PLACEHOLDERS or word.startswith("-")):
                break
            words.append(word)
        is_whole = len(words) > 1 or first.startswith("-")
        if is_whole and not FORMAT.search(" ".join(words)) and not owner_of(words[-1])[1]:
            yield with_target(" ".join(map(filled, words)))


def lines_in(texts):
    return sorted(
        {x for text in texts for x in (*lines_for_commands(text), *lines_for_options(text))}
    )


@pytest.fixture
def folder(public_dir, monkeypatch):
    """The current folder, with the files that the placeholders name."""
    shutil.copy(PERFBPF, public_dir)
    for name in "low", "high", "fresh":
        write_profile(public_dir, name)
    (public_dir / "budgets.txt").write_text("requests.count>1\n")
    (public_dir / "server.c").write_text("work(); // CLR:1\n" * 1000)
    (public_dir / "token").write_text("0123456789abcdef0123456789abcdef\n")
    (public_dir / "token").chmod(0o600)
    for path in public_dir, *public_dir.iterdir():
        os.chown(path, USER, USER)
    monkeypatch.chdir(public_dir)
    return public_dir


def complaint(line):
    """It runs as a user who cannot profile, so a line that would is understood, and ends there."""
    for option, file in FILES.items():
        line = re.sub(rf"(?<!\S){option} \S+", f"{option} {file}", line)
    options = {"user": USER, "group": USER, "extra_groups": [], "errors": "replace"}
    result = run("./perfbpf", *shlex.split(line), check=False, **options)
    return None if result.returncode in (DONE, CANNOT_PROFILE) else result.stderr


def test_every_suggestion_in_the_source_is_understood(folder):
    lines = lines_in(advice())
    for known in "--view offcpu", "--heap live", "-a -i 1", "diff low.json high.json":
        assert any(known in line for line in lines), known
    assert {line: said for line in lines if (said := complaint(line))} == {}


@pytest.mark.parametrize(
    "source",
    [
        '"Look in --view " \n "waits, and shorten it."',
        '"Use --heap precise"',
        '"Try --sample-rate."',
        '"Run perfbpf doctor FILE --view cpu."',
        '"Run perfbpf explain FILE."',
        '"Run perfbpf diff FILE."',
    ],
)
def test_a_wrong_suggestion_would_be_caught(folder, source):
    with pytest.raises(AssertionError):
        assert not any(map(complaint, lines_in(strings_in(source))))


def suggested_by(*words, **options):
    text = run("./perfbpf", *words, **options).stdout
    return re.findall(r"^(?:Next)? +(?:sudo )?perfbpf ((?:report|doctor|-).*)", text, re.M)


def test_next_leads_to_a_view_that_has_something_to_show(folder):
    names = [
        "fresh",
        "flask_awaits_an_upstream",
        "mariadb_plugin_deadlocks",
        "mariadb_pool_is_idle",
        "redis_runs_out_of_quota",
    ]
    tried = set()
    for name in names:
        path = write_profile(folder, name).rename("p.json")
        for line in suggested_by("report", path):
            if line.startswith("-"):
                continue
            lines = run("./perfbpf", *shlex.split(line)).stdout.splitlines()
            assert len(lines) > 3 and "take the profile again" not in "".join(lines), (name, line)
            tried.add(re.sub("'.*'", "NAME", line))
    assert {"doctor p.json", "report p.json --endpoint NAME --view wall"} < tried


@pytest.mark.parametrize("kind", ["pid", "command", "cgroup", "system"])
def test_next_without_a_file_is_a_new_profile_of_the_same_target(folder, kind):
    text = (folder / "high.json").read_text()
    text = re.sub(
        r'"kind": "pid", (.*?)"cgroup": ""', rf'"kind": "{kind}", \1"cgroup": "/x"', text, 1
    )
    (line,) = suggested_by("report", "-", input=text, stdin=None)
    start = {"pid": "-p ", "command": "--view", "cgroup": "--cgroup /x", "system": "-a"}[kind]
    assert line.startswith(start)
    assert complaint(re.sub(r"-p \d+", f"-p {NO_PID}", line).replace("COMMAND", "true")) is None
