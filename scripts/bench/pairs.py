"""Paired runs, with a tool and without it, and the ratios that they support."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import sqrt
from statistics import median, quantiles

from attach import Run, measure_attached
from processes import Unavailable
from scenarios import Machine, Metric, Settings, Subject
from table import Result, Table
from tools import Program, Tool

RESAMPLES = 2000
# With fewer, even the whole range of the ratios misses their true median over 5% of the time.
FEWEST_FOR_INTERVAL = 6
# Probes can go on trapping for a moment after their owner has exited.
DETACH_S = 0.15
MOST_DRIFT = 0.02
NARROW_ENOUGH = 0.015
MOST_ROUNDS = 3  # as a multiple of the usual
BARE_LENGTH = 0.5  # of a window without any tool: a pair has two


@dataclass(frozen=True)
class Pair:
    base: Run
    attached: Run
    drift: float = 0  # of the machine, from the window before to the one after


Pairs = dict[Tool, list[Pair]]
# Each title has the function that makes a cell of a tool's runs.
Columns = dict[str, Callable[[list[Run]], str]]


def between(before: Run, after: Run) -> Run:
    return replace(before, values=tuple(sqrt(a * b) for a, b in zip(before.values, after.values)))


def steady(pairs: list[Pair]) -> list[Pair]:
    """Chosen without a look at the tool's own window."""
    count = max(sum(pair.drift <= MOST_DRIFT for pair in pairs), FEWEST_FOR_INTERVAL)
    return sorted(pairs, key=lambda pair: pair.drift)[:count]


def run_rounds(
    tools: list[Tool], subject: Subject, machine: Machine, seconds: float, rounds: range
) -> tuple[Pairs, dict[Tool, Unavailable]]:
    """A tool's window is held against those just before and after it, which cancels any drift.

    A tool has `rounds.start` of them, and more while its ratio is in doubt.
    """
    pairs: Pairs = {tool: [] for tool in tools}
    failures = {}
    last_base: dict[tuple[Program, ...], Run] = {}  # only while it is the latest window

    def run(programs: tuple[Program, ...], length: float) -> Run:
        last_base.clear()
        measured = measure_attached(programs, subject, machine, seconds * length)
        time.sleep(DETACH_S if programs else 0)
        return measured

    def run_pair(tool: Tool) -> Pair:
        base_length = 1 if tool.base else BARE_LENGTH
        before = last_base.get(tool.base) or run(tool.base, base_length)
        attached = run(tool.programs, 1)
        after = last_base[tool.base] = run(tool.base, base_length)
        return Pair(between(before, after), attached, abs(after.values[0] / before.values[0] - 1))

    for number in range(rounds.stop):
        first = number % len(tools)
        for tool in tools[first:] + tools[:first]:
            try:
                if tool in pairs and (number < rounds.start or is_in_doubt(pairs[tool])):
                    pairs[tool].append(run_pair(tool))
            except Unavailable as reason:
                failures[tool] = reason
                del pairs[tool]
    return {tool: steady(own) for tool, own in pairs.items()}, failures


def interval_of(ratios: list[float]) -> tuple[float, float]:
    """The 95% confidence interval of their median, by the percentile bootstrap."""
    generator = random.Random(0)
    medians = [median(generator.choices(ratios, k=len(ratios))) for _ in range(RESAMPLES)]
    cuts = quantiles(medians, n=40)
    return cuts[0], cuts[-1]


def median_cell(ratios: list[float]) -> str:
    if len(ratios) < FEWEST_FOR_INTERVAL:
        return f"{median(ratios):.3f}×"
    return "{:.3f}× ({:.3f} to {:.3f})".format(median(ratios), *interval_of(ratios))


def ratios_of(pairs: list[Pair], metric: int) -> list[float]:
    return [pair.attached.values[metric] / pair.base.values[metric] for pair in pairs]


def is_in_doubt(pairs: list[Pair]) -> bool:
    ratios = ratios_of(steady(pairs), 0)
    low, high = interval_of(ratios)
    return high - low > max(NARROW_ENOUGH, abs(median(ratios) - 1) / 2)


def ratio_cell(pairs: list[Pair], metric: int) -> str:
    return median_cell(ratios_of(pairs, metric))


def describe_base(pairs: Pairs, metrics: tuple[Metric, ...]) -> str:
    runs = [pair.base for own in pairs.values() for pair in own]
    values = [median(run.values[index] for run in runs) for index in range(len(metrics))]
    return ", ".join(
        f"{value:,.{0 if value >= 100 else 1}f} {metric.unit}"
        for value, metric in zip(values, metrics)
    )


def cells_of(columns: Columns, tool: Tool, pairs: list[Pair]) -> list[str]:
    runs = [pair.attached for pair in pairs]
    return [cell(runs) if tool.programs else "" for cell in columns.values()]


@dataclass(frozen=True)
class Load:
    title: str
    start: Callable[[Machine], AbstractContextManager[Subject]]
    own_tools: tuple[Tool, ...] = ()  # after those of its table


@dataclass(frozen=True)
class Comparison:
    loads: tuple[Load, ...]
    metrics: tuple[Metric, ...]
    common_tools: tuple[Tool, ...]
    columns: Columns  # after those of the metrics
    rounds: int = 8
    run_length: float = 1  # as a multiple of --seconds
    second_table: Columns | None = None  # this and the headline are of the last load
    headline: Callable[[Pairs], str] | None = None

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(dict.fromkeys(sum((load.own_tools for load in self.loads), self.common_tools)))

    def chosen(self, names: list[str] | None) -> list[Tool]:
        return [tool for tool in self.tools if names is None or tool.name in names]

    def add_rows(self, table: Table, load: Load, machine: Machine, settings: Settings) -> Pairs:
        offered = self.common_tools + load.own_tools
        tools = [tool for tool in self.chosen(settings.tools) if tool in offered]
        if settings.against:
            tools = [row for tool in tools for row in tool.beside(settings.against)]
        if not tools:
            return {}
        rounds = range(settings.rounds or self.rounds, settings.rounds or MOST_ROUNDS * self.rounds)
        seconds = settings.seconds * self.run_length
        with load.start(machine) as subject:
            pairs, failures = run_rounds(tools, subject, machine, seconds, rounds)

        title = f"{load.title}: {describe_base(pairs, self.metrics)}" if pairs else load.title
        for tool, own in pairs.items():
            ratios = [ratio_cell(own, metric) for metric in range(len(self.metrics))]
            table.add(title, tool.title, *ratios, *cells_of(self.columns, tool, own))
            title = ""
        for tool, reason in failures.items():
            table.add_unavailable(f"{load.title}, {tool.title}", reason)
        return pairs

    def run(self, machine: Machine, settings: Settings) -> Result:
        tables = [Table(["load", "tool", *(each.name for each in self.metrics), *self.columns])]
        for load in self.loads:
            pairs = self.add_rows(tables[0], load, machine, settings)
        if self.second_table:
            tables.append(Table(["tool", *self.second_table]))
            for tool, own in pairs.items():
                if tool.programs:
                    tables[1].add(tool.title, *cells_of(self.second_table, tool, own))
        headline = self.headline(pairs) if self.headline and set(self.tools) <= set(pairs) else ""
        rounds = settings.rounds or f"{self.rounds} to {MOST_ROUNDS * self.rounds}"
        runs = f"Each row has {rounds} windows of {settings.seconds * self.run_length:g} s."
        return Result(runs, tables, headline)
