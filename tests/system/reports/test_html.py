"""--format html, in real Chromium."""

import gzip
import json
import subprocess

import pytest

from drill import recordings
from drill.scenarios import SCENARIOS
from harness import servers
from harness.browser import chromium
from harness.loads import closed_loop
from harness.paths import FIRST_FORMAT, PERFBPF
from harness.processes import read_line, run, spawn, wait_until
from harness.profiler import profiling

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;"
WIDTH = "return document.querySelector(`g[name='${arguments[0]}'] rect`).width.baseVal.value"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's page on some profiles. It must log nothing, and ask for nothing."""

    def open_page(command, *profiles, **screen):
        files = [tmp_path / f"{at}.json" for at in range(len(profiles))]
        for file, profile in zip(files, profiles):
            file.write_text(json.dumps(profile))
        page = tmp_path / "page.html"
        page.write_text(run(PERFBPF, command, *files, "--format", "html").stdout)
        browser.open(page, **screen)
        return browser

    yield open_page
    assert browser.errors() == []
    assert [url for url in browser.requests() if url != browser.url] == []


@pytest.fixture
def old():
    return json.loads(gzip.decompress(FIRST_FORMAT.read_bytes()))


@pytest.fixture(scope="module")
def loads():
    profiles = []
    with servers.known() as server:
        for clients in 1, 8:
            with profiling(server.pid) as profile:
                closed_loop(server.address, b"sleep 10000\n", 100, clients)
            profiles.append(profile)
    return profiles


def with_stacks(profile, counts):
    """Replaces the CPU samples. A stack is a tuple of names, the outermost first."""
    frames, stacks, samples = profile["frames"], profile["stacks"], []
    for names, count in counts.items():
        indexes = [len(frames) + at for at in range(len(names))]
        frames += [{"function": name, "module": "/bin/app"} for name in reversed(names)]
        samples.append({"pid": 0, "tid": 0, "stack": len(stacks), "count": count})
        stacks.append({"frames": indexes, "end": "whole"})
    profile["cpu_profile"]["samples"] = samples
    return profile


def test_a_real_profile_has_its_figures(show, loads):
    profile = loads[1]
    page = show("report", profile)
    assert page.text("#verdict p") == profile["verdict"]["text"]
    assert f"{profile['requests']['count']:,} round trips" in page.text("#figures")
    assert "sleeping" in page.text("#request") and "~" not in page.text("#figures")
    assert len(page.texts("#histogram .bucket")) == len(profile["requests"]["histogram"]["buckets"])
    assert len(page.texts("#timeline svg")) == 4
    assert all(check["text"] in page.text("#checks") for check in profile["checks"])


def test_a_stall_has_its_cause_and_an_estimate_its_mark(show):
    profile, _ = recordings.load(SCENARIOS["redis_sleeps_at_full_speed"])
    page = show("report", profile)
    causes = page.texts("#stalls td:first-child")
    assert len(causes) == len(profile["stalls"]) and causes[0].startswith(
        "sleeping in debugCommand"
    )
    assert page.texts("#figures .value")[1].startswith("~")


def test_an_old_profile_fits_a_dark_phone(show, old):
    page = show("report", old, width=380, scheme="dark")
    assert page.text("#verdict p") == old["verdict"]["text"]
    assert page.run("return getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 26)"
    assert page.run("return document.documentElement.scrollWidth") <= 380


def test_processes_without_requests_and_with_a_name_that_is_not_utf8(show):
    script = r"printf '\377</script>' > /proc/$$/comm; echo; read -r _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with spawn("sh", "-c", script, **pipes) as one, spawn("sh", "-c", script, **pipes) as two:
        read_line(one.stdout), read_line(two.stdout)
        with profiling([one.pid, two.pid]) as profile:
            pass
    page = show("report", profile)
    assert page.texts("#processes td:first-child") == ["\ufffd</script>"] * 2
    assert "No requests were seen." in page.text("#figures")
    assert page.texts("#histogram") == []


def test_zoom_and_search(show, old):
    counts = {("main", "parse", "parse_number"): 10, ("main", "parse"): 15, ("main", "send"): 75}
    page = show("report", with_stacks(old, counts))

    def await_share(share):
        def error():
            return abs(page.run(WIDTH, "parse") - share * page.find(".flame").size["width"])

        wait_until(lambda: error() < 2, f"a frame of {share:.0%}")

    await_share(0.25)
    page.find("g[name=parse]").click()
    await_share(1)
    page.find("#flame-reset").click()
    await_share(0.25)
    page.find("#flame-search").send_keys("PARSE")
    assert len(page.texts("rect[fill='var(--match)']")) == 2
    assert ", 25% of all" in page.text("#flame-details")


def test_hostile_names_stay_text(show, old):
    old["target"]["name"] = HOSTILE + "\u202e"
    old["verdict"]["text"] = HOSTILE
    old["findings"] = [{"id": HOSTILE, "text": HOSTILE, "advice": HOSTILE, "function": HOSTILE}]
    page = show("report", with_stacks(old, {(HOSTILE,): 1}))
    assert page.text("h1") == HOSTILE + "\\u202e"
    assert page.text("#verdict p") == page.text("#advice code") == HOSTILE
    page.run("document.querySelector('g.frame:last-of-type').dispatchEvent(new Event('mouseover'))")
    assert page.text("#flame-details").startswith(HOSTILE)
    assert page.text("g.frame:last-of-type title").startswith(HOSTILE)
    assert page.texts("img") == []


def test_the_policy_stops_other_scripts(show, old):
    page = show("report", old)
    page.run(
        "document.body.append(Object.assign(document.createElement('script'),"
        " {textContent: 'window.ran = true'}))"
    )
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.errors()[0]


def test_a_huge_graph_is_pruned_and_says_so(show, old):
    counts = {("main", f"leaf{at}"): 1 for at in range(20000)}
    page = show("report", with_stacks(old, {**counts, ("main", "hot"): 20000}))
    assert "stacks with 25% of the weight end early" in page.text("#flames")
    assert ", 50% of all" in page.text("g[name=hot] title")


def test_a_diff_has_every_section(show, loads, tmp_path):
    page = show("diff", *loads)
    diff = json.loads(run(PERFBPF, "diff", "--json", *sorted(tmp_path.glob("*.json"))).stdout)
    assert page.text("#verdict p") == diff["summary"]
    assert page.texts("[id^=section-] h2") == [each["title"] for each in diff["sections"]]
    assert len(page.texts("#section-headline tbody tr")) == len(diff["sections"][0]["rows"]) > 0


def test_a_curve_has_every_point(show, loads):
    page = show("curve", *loads)
    assert len(page.texts("#curve .series-0 circle")) == len(page.texts("#points tbody tr")) == 2
