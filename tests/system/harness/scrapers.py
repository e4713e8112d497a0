"""What Alloy and Parca ask a target for, and what Pyroscope and Parca then make of the answers."""

import gzip
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from .on_demand import fetch

ALLOY = "Alloy/v1.11.0 (linux; binary)"
PARCA = "conprof/0.24.0"
WITHOUT_SECONDS = ("allocs", "block", "mutex", "goroutine")
SUBTRACTED = {"alloc_objects", "alloc_space", "contentions", "delay"}  # by Alloy


def _varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def _packed(data):
    at = 0
    while at < len(data):
        value, at = _varint(data, at)
        yield value


def _fields(data):
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = _varint(data, at)
        value, at = _varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields


@dataclass
class Sample:
    functions: tuple
    identity: tuple  # to Alloy: the addresses and the labels
    values: dict  # by type


class Pprof:
    def __init__(self, body):
        top = _fields(gzip.decompress(body))
        texts = [text.decode() for text in top[6]]
        mappings, locations, functions = ([*map(_fields, top[field])] for field in (3, 4, 5))
        for table in mappings, locations, functions:  # or Parca refuses it
            assert [row[1] for row in table] == [[id + 1] for id in range(len(table))]

        def value_type(data):
            return tuple(texts[index] for (index,) in _fields(data).values())

        def sample(fields):
            places = [locations[id - 1] for id in _packed(fields[1][0])]
            lines = [_fields(line) for place in places for line in place[4]]
            labels = [(texts[sum(each[1])], texts[sum(each[2])], sum(each[3]))
                      for each in map(_fields, fields[3])]  # fmt: skip
            return Sample(
                tuple(texts[functions[line[1][0] - 1][2][0]] for line in lines),
                (*(sum(place[3]) for place in places), *sorted(labels)),
                dict(zip([name for name, _ in self.types], _packed(fields[2][0]), strict=True)),
            )

        self.types = [value_type(each) for each in top[1]]
        (self.period_type,) = map(value_type, top[11])
        self.start_s, self.seconds, self.period = sum(top[9]) / 1e9, sum(top[10]) / 1e9, top[12][0]
        self.samples = [sample(_fields(each)) for each in top[2]]


def total(samples, name, function=None):
    return sum(each.values[name] for each in samples if function in (None, *each.functions))


def kept_by_pyroscope(scrapes):
    """Of Alloy's differences, which it takes of each scrape but the first."""
    last, kept = defaultdict(Counter), []
    for scrape in scrapes:
        merged = {}
        for sample in scrape.samples:
            first = merged.setdefault(sample.identity, replace(sample, values=Counter()))
            first.values.update(sample.values)
        for identity, sample in merged.items():
            for name in SUBTRACTED & set(sample.values):
                before, last[identity][name] = last[identity][name], sample.values[name]
                sample.values[name] -= before
            if scrape is not scrapes[0] and min(sample.values.values()) >= 0:
                kept.append(sample)
    return kept


def get(server, agent, path):
    """None if the last window was too short to count allocations in."""
    status, body = fetch(server, f"/debug/pprof/{path}", {"User-Agent": agent})
    if status == 501 and path.startswith("allocs"):
        return None
    assert status == 200, (path, body)
    return Pprof(body)


def scrape(server, agent, interval_s, rounds):
    """Each kind of profile in a loop of its own, which follows a late answer at once."""
    seconds = interval_s - 1 if agent == ALLOY else interval_s
    paths = {name: name for name in WITHOUT_SECONDS} | {"profile": f"profile?seconds={seconds}"}
    start = time.monotonic()

    def loop(path):
        for tick in range(rounds):
            time.sleep(max(0, start + tick * interval_s - time.monotonic()))
            if answer := get(server, agent, path):
                yield answer

    with ThreadPoolExecutor(len(paths)) as pool:
        return dict(zip(paths, pool.map(list, map(loop, paths.values()))))
