"""--format html, in real Chromium."""

import json
import re
import subprocess

import pytest
from selenium.webdriver.common.keys import Keys

from drill import recordings
from drill.scenarios import SCENARIOS
from harness import servers
from harness.heap import LIVE, launched
from harness.loads import closed_loop, redis_benchmark
from harness.pages import click_frame, with_stacks
from harness.paths import PERFBPF
from harness.processes import read_line, run, spawn
from harness.profiler import profiling

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;"
# What sticks out of its card or of the screen, or can only be reached by scrolling sideways.
OVERFLOWING = """
const right = (node) => node.getBoundingClientRect().right;
return [...document.querySelectorAll("main *")].filter((node) =>
  right(node) > Math.min(right(node.closest("section") || node), innerWidth) + 1 ||
  node.matches(".scroll") && node.scrollWidth > node.clientWidth).map((node) => node.outerHTML);
"""
# How far the knee's ring is from a line, in pixels.
KNEE_DISTANCE = """
const line = document.querySelector(arguments[0]), ring = document.querySelector(".knee circle");
return d3.min(d3.range(0, line.getTotalLength() + 1), (along) => {
  const { x, y } = line.getPointAtLength(along);
  return Math.hypot(x - ring.cx.baseVal.value, y - ring.cy.baseVal.value);
});
"""
LONG_NAME = "a_function_with_a_very_long_name" * 4


@pytest.fixture(scope="module")
def loads():
    profiles = []
    with servers.known() as server:
        for clients in 1, 8:
            with profiling(server.pid) as profile:
                closed_loop(server.address, b"sleep 10000\n", 100, clients)
            profiles.append(profile)
    return profiles


@pytest.fixture(scope="module")
def leaky():
    return launched("leak", *LIVE)


@pytest.fixture(scope="module")
def served():
    with servers.redis() as server, profiling(server.pid) as profile:
        redis_benchmark(server, 2000)
    return profile


def at_load(profile, per_second, response_ms):
    requests = {**profile["requests"], "per_second": per_second}
    requests["response_ms"] = {"mean": response_ms, "p99": 2 * response_ms}
    return {**profile, "requests": requests, "capacity": {"ceiling": 1000, "limited_by": "thread"}}


def sections(page):
    return page.run("return [...document.querySelectorAll('main > section')].map((e) => e.id)")


def test_a_real_profile_has_its_figures(show, loads):
    profile = loads[1]
    page = show("report", profile)
    assert page.text("#verdict p") == profile["verdict"]["text"]
    assert f"{profile['requests']['count']:,} round trips" in page.text("#figures")
    assert "sleeping" in page.text("#request") and "~" not in page.text("#figures")
    assert len(page.texts("#histogram .bucket")) == len(profile["requests"]["histogram"]["buckets"])
    assert len(page.texts("#timeline svg")) == 4
    (utilization,) = [row for row in profile["checks"] if row["name"] == "utilization"]
    assert utilization["text"] in page.text("#checks")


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


def test_hostile_names_stay_text(show, old):
    old["target"]["name"] = HOSTILE + "\u202e"
    old["verdict"]["text"] = HOSTILE
    old["findings"] = [{"id": HOSTILE, "text": HOSTILE, "advice": HOSTILE, "function": HOSTILE}]
    page = show("report", with_stacks(old, {(HOSTILE,): 1}))
    assert page.text("h1") == HOSTILE + "\\u202e"
    assert page.text("#verdict p") == page.text("#advice code") == HOSTILE
    click_frame(page, HOSTILE)
    assert page.text("#flame-details").startswith(HOSTILE)
    assert page.texts("img") == []


def test_the_policy_stops_other_scripts(show, old):
    page = show("report", old)
    page.run(
        "document.body.append(Object.assign(document.createElement('script'),"
        " {textContent: 'window.ran = true'}))"
    )
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.errors()[0]


def test_a_diff_has_every_section(show, loads, tmp_path):
    page = show("diff", *loads)
    diff = json.loads(run(PERFBPF, "diff", "--json", *sorted(tmp_path.glob("*.json"))).stdout)
    assert page.text("#verdict p") == diff["summary"]
    assert page.texts("[id^=section-] h2") == [each["title"] for each in diff["sections"]]
    assert len(page.texts("#section-headline tbody tr")) == len(diff["sections"][0]["rows"]) > 0


def test_a_curve_has_every_point(show, loads):
    page = show("curve", *loads)
    assert len(page.texts("#curve .series-0 circle")) == len(page.texts("#points tbody tr")) == 2


def test_it_opens_with_health_and_the_answer_and_then_endpoints(show, served):
    page = show("report", {**served, "verdict": {**served["verdict"], "health": "overloaded"}})
    assert sections(page)[:2] == ["verdict", "endpoints"]
    assert page.text("#verdict.bad .badge") == "overloaded"
    page.press(Keys.TAB, Keys.ENTER)
    assert page.text("#endpoint-details h3") == page.text("#flame-subject") == "SET"


def test_a_live_heap_leads_with_its_leaks_and_lists_what_is_not_freed(show, leaky):
    page = show("report", leaky)
    assert sections(page)[:2] == ["leaks", "verdict"]
    assert re.match(r"leaking \(heap.c:\d+\) grows by .* holds 195 KB", page.text(".answer p"))
    names = [text.split()[0] for text in page.texts("#leaks button")]
    assert names == ["leaking", "filling_once", "replacing"]
    assert page.texts("#leaks td[data-title=blocks]") == ["200", "20", "10"]
    page.press(Keys.TAB, Keys.ENTER)
    assert page.text("#flames [aria-pressed=true]") == "Not freed"
    assert page.texts(".frame.match") == ["leaking"]


def test_a_heap_whose_growth_is_unknown_is_not_called_free_of_leaks(show, leaky):
    why = {"heap.sites.growth_bytes_per_s": "the window was too short"}
    heap = {**leaky["heap"], "sites": [{**row, "leak": False} for row in leaky["heap"]["sites"]]}
    page = show("report", {**leaky, "heap": heap, "unavailable": why})
    assert page.text(".answer p") == "Leaks are unavailable: the window was too short."


def test_the_number_in_flight_is_one_figure(show, old, loads):
    for profile in old, loads[1]:
        page = show("report", profile)
        shown = page.texts("#figures .value")[3]
        assert float(shown) == pytest.approx(profile["requests"]["in_flight"], rel=0.005)
        assert f"The number in flight ({shown})" in page.text("#checks")
    assert shown in show("curve", *loads).texts("#points td[data-title='in flight']")


@pytest.mark.parametrize("slowest_ms, line", [(50, ".series-0 path"), (1.5, ".knee path")])
def test_the_knee_of_the_text_lies_on_the_line_of_the_chart(show, old, slowest_ms, line):
    page = show("curve", at_load(old, 100, 1), at_load(old, 600, slowest_ms))
    knee = re.search(r"at about (\d+) ", page.text("#verdict p"))[1]
    assert knee == {50: "355", 1.5: "700"}[slowest_ms]
    assert page.texts(".marker text")[0].endswith(f"knee {knee}/s")
    assert "where the mean is 2 ms" in page.text("#curve")
    assert page.run(KNEE_DISTANCE, line) < 1.5


def test_every_page_fits_a_phone(show, loads, leaky, served):
    long = json.loads(loads[1].text.replace('"sleep_us"', f'"{LONG_NAME}"'))
    assert LONG_NAME in show("diff", loads[0], long).text("main")
    for command, *profiles in ("diff", loads[0], long), ("curve", *loads), ("report", leaky):
        assert show(command, *profiles, width=390).run(OVERFLOWING) == []
    page = show("report", served, width=390)
    page.find("#endpoints button").click()
    assert page.run(OVERFLOWING) == []


def printed(page):
    """The words on the paper. Those that are cropped are not among them."""
    result = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.decode()


def test_paper_has_the_right_edge_of_charts_graphs_and_tables(show, old, loads):
    stacks = {("main", "leftmost"): 80, ("main", "rightmost"): 20}
    profile = {**with_stacks(old, stacks), "window": {**old["window"], "seconds": 77}}
    page = show("report", profile, width=1900, scheme="dark")
    assert "75 s" in page.texts("#timeline .tick")
    text = printed(page)
    assert "rightmost" in text and "60 s" in text and "Reset zoom" not in text

    page = show("diff", *loads, width=1900)
    noises = page.texts("td[data-title=noise]")
    assert printed(page).count("±") == sum("±" in each for each in noises) > 0
