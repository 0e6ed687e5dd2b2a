import asyncio
import json
import time

import pytest

from coprover.lean.search import online
from coprover.lean.search.records import OnlineSearch
from tests.lean.search.libraries import may_index_the_toolchain, names, opened
from tests.lean.search.services import serving

pytestmark = may_index_the_toolchain

PAGE = "<html><body>Just a moment...</body></html>"


@pytest.fixture
def services(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(online, "SECONDS", 120)
    with serving() as services:
        yield services


@pytest.fixture
async def library(toolchain, services):
    async with opened(toolchain, OnlineSearch(**services.urls)) as library:
        yield library


async def test_each_service_is_asked_in_its_own_form_and_only_once(library, services):
    for _ in range(2):
        await library.explore("a ≤ b & c", [])
        await library.loogle("_ + _", [])
    assert sorted(request[:3] for request in services.requests) == [
        ("leanexplore", "GET", {"q": "a ≤ b & c", "limit": "20", "packages": online.PACKAGES}),
        ("leansearch", "POST", {"query": ["a ≤ b & c"], "num_results": 20}),
        ("loogle", "GET", {"q": "_ + _"}),
    ]
    assert all(request.agent.startswith("coprover/") for request in services.requests)


async def test_hits_are_checked_against_this_version(library, services):
    services.hits = [("Real.sin_zero", "Mathlib.Trigonometric"), ("Nat.lt.base", "Init"), ("Int.neg_neg", "Moved")]
    results = await library.loogle('"gcd_comm"', [])
    assert names(results)[:3] == ["Nat.lt_add_one", "Nat.gcd_comm", "Int.neg_neg"]
    assert results.hits[2].module == "Init.Data.Int.Lemmas"
    assert results.notices == ("Online hits left out because this project does not have them: 1.",)
    assert names(await library.explore("Nat.gcd_comm", []))[:3] == ["Nat.lt_add_one", "Nat.gcd_comm", "Int.neg_neg"]


async def test_a_hit_is_confirmed_before_its_module_is_indexed(toolchain, services, tmp_path):
    services.hits = [("Nat.gcd_comm", "Init.Data.Nat.Gcd"), ("Nat.gcd_newer", "Init.Data.Nat.Gcd")]
    async with opened(toolchain, OnlineSearch(**services.urls), folder=tmp_path) as library:
        assert names(await library.explore("gcd", [])) == ["Nat.gcd_comm"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        *(((status, {}, PAGE), f"HTTP {status}") for status in (403, 405, 429, 503)),
        ((200, {"Content-Type": "text/html"}, PAGE), "a reply in an unknown form"),
        ((200, {}, "null"), "a reply in an unknown form"),
        ("stall", "no reply in time"),
    ],
)
async def test_an_outage_falls_back_to_local_search_and_says_so(library, services, monkeypatch, fault, cause):
    services.fault = fault
    if fault == "stall":
        monkeypatch.setattr(online, "SECONDS", 0.2)
    ranked, filtered = await library.explore("Nat.gcd_comm", []), await library.loogle('"gcd_comm"', [])
    assert names(ranked)[0] == names(filtered)[0] == "Nat.gcd_comm"
    assert [*ranked.notices, *filtered.notices] == [
        f"{service} is unavailable ({cause}), so local search answered in its place."
        for service in ("LeanExplore", "LeanSearch", "Loogle")
    ]


async def test_no_hits_is_no_outage(library):
    results = await library.loogle('"no_such_name"', [])
    assert (results.hits, results.notices) == ((), ())


@pytest.mark.parametrize(("headers", "requests"), [({}, 2), ({"Retry-After": "3600"}, 1)])
async def test_a_busy_service_rests_as_long_as_it_asks(library, services, monkeypatch, headers, requests):
    monkeypatch.setattr(online, "REST_SECONDS", 0)
    monkeypatch.setitem(online.INTERVALS, "Loogle", 0)
    services.fault = (503, headers, "")
    for _ in range(2):
        assert "unavailable" in (await library.loogle('"gcd_comm"', [])).notices[0]
    assert len(services.requests) == requests


async def test_loogle_may_object_to_a_query(library, services):
    services.fault = (200, {}, json.dumps({"error": "unknown identifier", "suggestions": []}))
    results = await library.loogle('"gcd_comm"', [])
    assert results.hits
    assert results.notices == ("Loogle did not accept the query: unknown identifier",)


async def test_requests_wait_their_turn(library, services, monkeypatch):
    monkeypatch.setitem(online.INTERVALS, "Loogle", 0.3)
    await library.loogle('"gcd"', [])
    start = time.monotonic()
    await asyncio.gather(*(library.loogle(f'"gcd_{n}"', []) for n in range(3)))
    assert services.requests[-1].time - start >= 0.55
