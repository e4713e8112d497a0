"""The flame graph of the page, in real Chromium."""

import pytest
from pytest import approx
from selenium.webdriver.common.keys import Keys

from harness.pages import click_frame, frame, width_of, with_stacks

PARSING = {("main", "parse", "parse_number"): 10, ("main", "parse"): 15, ("main", "send"): 75}
LANGUAGES = "python java javascript go php ruby native".split()
READOUT_IS_SEEN = """
const { left, top, bottom } = document.querySelector("#flame-details").getBoundingClientRect();
const at = document.activeElement.getBoundingClientRect();
return bottom <= innerHeight + 1 && at.top >= 0 && at.bottom <= top + 1 &&
  document.elementFromPoint(left + 5, top + 5).id === "flame-details";
"""
# The lowest ratio of WCAG among all texts, each over whatever lies behind it.
LEAST_CONTRAST = """
const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
const luminance = (colours) => {
  for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = (node) =>
  node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
return [...document.querySelectorAll("main *")]
  .filter((node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE))
  .filter((node) => node.tagName !== "title")
  .map((node) => {
    const style = getComputedStyle(node), back = luminance(behind(node));
    const front = luminance([node instanceof SVGElement ? style.fill : style.color]);
    return [Math.max(front / back, back / front), node.outerHTML];
  }).sort(([a], [b]) => a - b)[0];
"""


def readout(page):
    return page.text("#flame-details")


def of_every_language(profile):
    frames = {name: {"language": name, "file": f"/srv/{name}"} for name in LANGUAGES}
    frames["kernel"] = {"language": "kernel", "module": "[kernel]"}
    frames |= {f"in {name}": {"language": name, "in_runtime": True} for name in LANGUAGES}
    return with_stacks(profile, {(name,): 1 for name in frames}, frames)


def test_a_click_zooms_and_a_search_gives_its_share(show, old):
    page = show("report", with_stacks(old, PARSING))
    assert width_of(page, "parse") == approx(0.25, abs=0.002)
    click_frame(page, "parse")
    assert [width_of(page, name) for name in ("parse_number", "send")] == approx(
        [0.4, 0], abs=0.002
    )
    page.find("#flame-reset").click()
    assert width_of(page, "parse") == approx(0.25, abs=0.002)
    page.find("#flame-search").send_keys(" PARSE ")
    assert page.texts(".frame.match") == ["parse", "parse_number"]
    assert readout(page).startswith("Matches") and ", 25% of all" in readout(page)


def test_the_keyboard_reaches_moves_and_zooms(show, old):
    page = show("report", with_stacks(old, PARSING))
    page.tab_to(".frame")
    page.press(*[Keys.DOWN] * 3)
    assert readout(page).startswith("send: ") and ", 75% of all" in readout(page)
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    assert width_of(page, "parse") == approx(1, abs=0.002)
    page.press(Keys.DOWN, Keys.ESCAPE)
    assert width_of(page, "parse") == approx(0.25, abs=0.002)
    assert readout(page).startswith("parse_number: ")
    page.press(Keys.UP, Keys.LEFT)
    assert readout(page).startswith("send: ")
    page.press(Keys.TAB)
    assert not page.run("return document.activeElement.closest('.flame')")


def test_enter_in_the_search_goes_to_a_frame_too_thin_to_draw(show, old):
    page = show("report", with_stacks(old, {("main", "hot"): 9999, ("main", "rare"): 1}))
    assert not frame(page, "rare")
    page.find("#flame-search").send_keys("rare", Keys.ENTER)
    assert width_of(page, "rare") == approx(1, abs=0.002) and readout(page).startswith("rare: ")


def test_the_readout_of_a_tall_graph_stays_on_the_screen(show, old):
    names = tuple(f"call{depth}" for depth in range(120))
    page = show("report", with_stacks(old, {names: 1}), width=390, height=600)
    click_frame(page, "call0")
    assert page.run(READOUT_IS_SEEN)
    page.press(*[Keys.DOWN] * 60)
    assert readout(page).startswith("call60: ") and page.run(READOUT_IS_SEEN)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_language_has_a_colour_and_a_name_and_all_text_has_contrast(show, old, scheme):
    page = show("report", of_every_language(old), scheme=scheme)
    script = "return getComputedStyle(arguments[0]).backgroundColor"
    assert len({page.run(script, frame(page, name)) for name in [*LANGUAGES, "kernel"]}) == 8
    assert page.texts(".keys .key") == "Python Java JavaScript Go PHP Ruby native kernel".split()
    page.run("arguments[0].focus()", frame(page, "ruby"))
    assert readout(page).endswith("Ruby, the program's own")
    page.find("#flame-search").send_keys("in go")
    ratio, node = page.run(LEAST_CONTRAST)
    assert ratio >= 4.5, node


def test_hiding_the_runtime_joins_its_callers_and_callees_and_loses_no_time(show, old):
    frames = {name: {"language": "native", "in_runtime": True} for name in ("eval", "call", "gc")}
    frames |= {name: {"language": "python", "file": "/srv/a.py"} for name in ("view", "query")}
    counts = {
        ("eval", "view", "call", "query"): 30,
        ("eval", "view", "eval", "query", "call"): 30,
        ("eval", "view", "gc"): 20,
        ("gc", "call"): 20,
    }
    page = show("report", with_stacks(old, counts, frames))
    assert page.texts(".frame").count("query") == 2
    page.tab_to("#flame-runtime")
    page.press(Keys.SPACE)
    shares = {name: width_of(page, name) for name in page.texts(".frame")[2:]}
    assert shares == approx({"view": 0.8, "[runtime]": 0.2, "query": 0.6}, abs=0.002)


def test_a_huge_graph_is_pruned_and_says_so_but_a_stall_keeps_its_frames(show, old):
    counts = {("main", f"leaf{at}"): 1 for at in range(20000)}
    profile = with_stacks(old, {**counts, ("main", "hot"): 20000})
    stacks = [sample["stack"] for sample in profile["cpu_profile"]["samples"]]
    times = [{"from_s": 0, "to_s": 1, "stack": stack, "seconds": 1} for stack in stacks[1:]]
    profile["timed_stacks"] = [
        *times,
        {"from_s": 1, "to_s": 1.2, "stack": stacks[0], "seconds": 0.2},
    ]
    profile["stalls"] = [{"at_s": 1, "ms": 200, "reason": "runnable"}]
    page = show("report", profile)
    assert "stacks with 25% of the weight end early" in page.text("#flames")
    assert width_of(page, "hot") == approx(0.5, abs=0.002)
    page.find("#stalls button").click()
    assert page.texts(".frame")[2:] == ["main", "leaf0"]
    assert "waiting for a CPU is in no graph" in page.text("#flame-basis")
