"""The requests and the arithmetic of Alloy and Parca, at short intervals, on a real target.

tests/unit/serve/test_scrapers.c plays their default intervals and timeouts.
"""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from types import SimpleNamespace

import pytest
from pytest import approx

from harness.on_demand import serving
from harness.paths import workload
from harness.processes import spawn, wait_until
from harness.scrapers import ALLOY, PARCA, get, kept_by_pyroscope, scrape, total
from harness.truth import cpu_s


def scrape_until_it_has_samples(server, path, scrapes):
    def has_samples():
        scrapes.extend(filter(None, [get(server, ALLOY, path)]))
        return scrapes[-1].samples

    wait_until(has_samples, path)


@pytest.fixture(scope="module")
def scraped():
    """Both at once, and a person whose request outlasts several of their windows."""
    with spawn(workload("steady"), 120) as target, serving("-p", target.pid) as server:
        alloy = {name: [get(server, ALLOY, name)] for name in ("allocs", "block")}
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(scrape, server, agent, 3, rounds=3) for agent in (ALLOY, PARCA)]
            clients.append(pool.submit(get, server, "curl/8", "profile?seconds=5"))
            ledger = []
            while wait(clients, timeout=0.02).not_done:
                ledger.append((time.time(), cpu_s(target.pid)))
        later, parca, person = (client.result() for client in clients)
        alloy = {name: alloy.get(name, []) + later[name] for name in later}
        for name in "allocs", "block":  # as with `delta = true`
            scrape_until_it_has_samples(server, f"{name}?seconds=14", alloy[name])
    return SimpleNamespace(alloy=alloy, parca=parca, person=person, ledger=ledger)


def test_answers_follow_one_another_and_agree_with_the_kernels_count(scraped):
    for answers in scraped.alloy["profile"], scraped.parca["profile"], [scraped.person]:
        start_s, end_s = answers[0].start_s, answers[-1].start_s + answers[-1].seconds
        truth = [used_s for at_s, used_s in scraped.ledger if start_s <= at_s <= end_s]
        cores = (truth[-1] - truth[0]) / (end_s - start_s)
        used_s = sum(total(answer.samples, "cpu") for answer in answers) / 1e9
        assert used_s / sum(answer.seconds for answer in answers) == approx(cores, rel=0.25)
        assert all(a.start_s + a.seconds * 0.8 < b.start_s for a, b in pairwise(answers))


def test_samples_times_the_period_is_the_cpu_time(scraped):
    for answer in *scraped.parca["profile"], scraped.person:
        assert answer.types == [("samples", "count"), ("cpu", "nanoseconds")]
        assert answer.period_type == ("cpu", "nanoseconds")
        used_ns = total(answer.samples, "cpu")
        assert total(answer.samples, "samples") * answer.period == approx(used_ns, rel=1e-6)
        assert total(answer.samples, "cpu", "crunching") > 0.7 * used_ns


@pytest.mark.parametrize(
    "path, name, function",
    [("allocs", "alloc_space", "allocating"), ("block", "delay", "queueing")],
)
def test_alloys_differences_lose_nothing_and_keep_stacks_apart(scraped, path, name, function):
    scrapes = scraped.alloy[path]
    kept = kept_by_pyroscope(scrapes)
    for each in {None, *(each for sample in scrapes[-1].samples for each in sample.functions)}:
        grown = total(scrapes[-1].samples, name, each) - total(scrapes[0].samples, name, each)
        assert total(kept, name, each) == grown
    assert total(kept, name, function) > 0.2 * total(kept, name) > 0
    identities = [sample.identity for sample in scrapes[-1].samples]
    assert len(set(identities)) == len(identities)


def test_totals_have_the_types_of_go_and_no_duration(scraped):
    allocs, block = scraped.alloy["allocs"][-1], scraped.parca["block"][-1]
    assert allocs.types == [("alloc_objects", "count"), ("alloc_space", "bytes")]
    assert block.types == [("contentions", "count"), ("delay", "nanoseconds")]
    assert (allocs.period_type, block.period_type) == (("space", "bytes"), block.types[0])
    assert allocs.seconds == block.seconds == 0 and allocs.start_s > scraped.person.start_s
    last = allocs.samples
    assert total(last, "alloc_space") == approx(4096 * total(last, "alloc_objects"), rel=0.05)


def test_what_is_not_measured_has_no_samples(scraped):
    for answers in scraped.alloy, scraped.parca:
        assert not any(each.samples for each in answers["mutex"] + answers["goroutine"])
