"""What scripts/bench writes into the manual. Nothing here is timed, or needs root."""

import re
from pathlib import Path

import pytest

from attach import Run
from comparisons import COMPARISONS, DEFAULT, NOTHING, headline
from harness.paths import ROOT
from main import SCENARIOS, report
from pairs import Pair
from processes import Unavailable
from scenarios import Settings
from table import Result, Table

PAGE = """Before.
<!-- bench one -->
old one
<!-- /bench -->
Between.
<!-- bench two -->
old two
<!-- /bench -->
After.
"""


@pytest.fixture
def pages(tmp_path):
    (tmp_path / "docs").mkdir()
    paths = tmp_path / "docs/performance.md", tmp_path / "README.md"
    for path in paths:
        path.write_text(PAGE)
    return paths


def result(headline=""):
    return Result("Two runs.", [Table(["tool", "cost"], [["a|b", r"\1 µs"]])], headline)


def publish(pages, measured, settings=Settings()):
    return report("one", measured, settings, "On a machine.", pages[1].parent)


def texts(pages):
    return [page.read_text() for page in pages]


def test_a_full_run_replaces_its_own_block_and_nothing_else(pages):
    pages[0].chmod(0o640)
    block = "| tool | cost |\n|---|---|\n| a\\|b | \\1 µs |\n\nTwo runs.\nOn a machine."
    for _ in range(2):
        assert publish(pages, result())
        assert texts(pages) == [PAGE.replace("old one", f"\n{block}\n"), PAGE]
    assert pages[0].stat().st_mode & 0o777 == 0o640
    assert list(pages[0].parent.iterdir()) == [pages[0]]


def test_a_headline_goes_to_the_readme(pages):
    publish(pages, result("It is cheap."))
    assert pages[1].read_text() == PAGE.replace("old one", "\nIt is cheap.\n")


@pytest.mark.parametrize(
    "option", [{"rounds": 2}, {"seconds": 0.1}, {"tools": ["none"]}, {"against": Path("other")}]
)
def test_a_run_with_other_settings_is_only_printed(pages, capsys, option):
    assert publish(pages, result("It is cheap."), Settings(**option))
    assert texts(pages) == [PAGE, PAGE]
    assert "| tool | cost |" in capsys.readouterr().out


def test_a_table_with_a_row_missing_is_only_printed(pages, capsys):
    measured = result("It is cheap.")
    measured.tables[0].add_unavailable("strace", Unavailable("not installed"))
    assert not publish(pages, measured)
    assert texts(pages) == [PAGE, PAGE]
    assert "| strace | unavailable: not installed |" in capsys.readouterr().out


@pytest.mark.parametrize(
    "readme",
    ["No markers.\n", PAGE * 2, PAGE.replace("<!-- /bench -->\n", "", 1), "<!-- bench one -->\n"],
    ids=["none", "twice", "end of another", "no end"],
)
def test_bad_markers_in_one_page_leave_both_as_they_were(pages, readme):
    pages[1].write_text(readme)
    with pytest.raises(Unavailable, match="README.md must have <!-- bench one --> once"):
        publish(pages, result("It is cheap."))
    assert texts(pages) == [PAGE, readme]


def test_the_manual_has_one_block_for_each_scenario():
    def blocks(page):
        markers = re.findall(r"^<!-- (/?bench.*) -->$", (ROOT / page).read_text(), re.M)
        assert markers[1::2] == ["/bench"] * len(markers[::2])
        return sorted(marker.removeprefix("bench ") for marker in markers[::2])

    assert blocks("docs/performance.md") == sorted(SCENARIOS)
    assert blocks("README.md") == [name for name, each in COMPARISONS.items() if each.headline]


def test_the_headline_gives_the_p99_beside_cpu_per_request():
    def run(*values):
        return Run(values, 0.3, 40 * 2**20, 16 * 2**20, 0.01, 0.5, None, 0)

    pairs = [Pair(run(10, 50_000, 800), run(11, 45_000, 1000))] * 6
    text = headline({tool: pairs for tool in COMPARISONS["saturated"].tools})
    ratios = "1.100× (1.100 to 1.100) | 0.900× (0.900 to 0.900) | 1.250× (1.250 to 1.250)"
    assert f"| `perfbpf` | {ratios} |" in text
    assert re.search(r"takes 56 MB.*10 µs .* p99 of 0.80 ms", text, re.S)


def test_only_a_row_that_runs_perfbpf_gets_a_twin_for_another_build():
    other = Path("/other/perfbpf")
    own, twin = DEFAULT.beside(other)
    assert (own, [program.perfbpf for program in twin.programs]) == (DEFAULT, [other])
    assert NOTHING.beside(other) == [NOTHING]
