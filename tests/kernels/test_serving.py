"""Requests, by sockets and by markers, against the client's own account."""

import pytest
from pytest import approx

from harness.truth import assert_trustworthy


@pytest.mark.scene("redis")
def test_redis_requests_are_counted(played):
    requests = played.profile()["requests"]
    # The benchmark also asks for the server's settings.
    assert 1000 <= requests["count"] <= 1002
    assert [(port["port"], port["protocol"]) for port in requests["ports"]] == [(6379, "resp")]


@pytest.mark.scene("requests")
def test_response_time_includes_the_time_queued_in_the_socket(played):
    profile, client = played.profile(), played.figures("load")
    requests = profile["requests"]
    assert requests["count"] == client["count"] == 100
    assert client["mean_ms"] > 60
    assert requests["response_ms"]["mean"] == approx(client["mean_ms"], rel=0.1)
    assert requests["queued_ms"] == approx(client["mean_ms"] - 20, rel=0.15)
    assert (profile["verdict"]["kind"], profile.leading_phase) == ("blocked", "sleep")
    assert_trustworthy(profile)


@pytest.mark.scene("endpoints")
def test_endpoints_have_their_names_errors_and_calls(played):
    rows = {row["name"]: row for row in played.profile()["requests"]["endpoints"] if row["count"]}
    assert {name: (row["count"], row["errors"]) for name, row in rows.items()} == {
        "GET /orders": (2, 0),
        "GET /fail": (1, 1),
        "GET /items/{id}": (2, 0),
    }
    calls = {call["name"]: call["calls_per_request"] for call in rows["GET /orders"]["upstreams"]}
    assert calls == {"GET": 20, "SMEMBERS": 1}


@pytest.mark.scene("markers")
@pytest.mark.parametrize("source", ["uprobe", "usdt"])
def test_markers_bound_requests(played, source):
    profile = played.profile(source)
    requests = profile["requests"]
    assert (requests["source"], requests["count"]) == (source, 40)
    # The workload sleeps 2 ms in each request, and as long between them.
    assert 2 <= requests["response_ms"]["mean"] <= profile["window"]["seconds"] * 1000 / 40 - 2


@pytest.mark.scene("hang")
def test_a_hang_from_before_the_window_is_found_in_the_sockets_state(played):
    hang = played.profile()["hang"]
    assert (hang["evidence"], hang["waiting"]) == ("held", 3)
    assert hang["since_s"] < -1
    assert [thread["reason"] for thread in hang["threads"]] == ["sleep"] * 3
