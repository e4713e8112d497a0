"""Results as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, field

MB = 2**20


@dataclass
class Table:
    columns: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    complete: bool = True

    def add(self, *cells: str) -> None:
        self.rows.append(cells)

    def add_unavailable(self, title: str, reason: Exception) -> None:
        self.add(title, f"unavailable: {reason}", *[""] * (len(self.columns) - 2))
        self.complete = False

    def __str__(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

        rule = "|---" * len(self.columns) + "|"
        return "\n".join([line(self.columns), rule, *map(line, self.rows)])


@dataclass(frozen=True)
class Result:
    runs: str  # a sentence on their number and length
    tables: list[Table]
    headline: str = ""  # for the README


def memory_cell(rss_bytes: int, map_bytes: int) -> str:
    return f"{(rss_bytes + map_bytes) / MB:.1f} MB ({rss_bytes / MB:.1f} + {map_bytes / MB:.1f})"
