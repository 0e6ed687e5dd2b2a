"""The AxProverBase loop."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.text.proposals import place
from tests.runs import DOUBLE, engine
from tests.scripted import Gate, ScriptedServer, call, say

FILE = """import Std
namespace N
/-! About `f`. -/

def f := 1

open Nat in
/-- The target. -/
theorem t : f = 1 := sorry

theorem later : True := trivial
end N
"""
PROOF, LEMMA = "theorem t : f = 1 := by\n  rfl", "/-- Help. -/\ntheorem help : True := trivial"
PROVED = FILE.replace("theorem t : f = 1 := sorry", PROOF)
HELPED = PROVED.replace("open Nat", f"{LEMMA}\n\nopen Nat")


def propose(tactic, before=""):
    return call("propose_proof", code=before + DOUBLE.replace("sorry", tactic))


def refining(folder, server, **settings):
    return engine(folder, server=server, strategy="refine", **{"tools": "file"} | settings)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (PROOF, PROVED),
        (f"/-- Again. -/\n{PROOF}\n", PROVED),
        (PROVED, PROVED),
        (f"{LEMMA}\n\n{PROOF}", HELPED),
        (HELPED, HELPED),
        (LEMMA, FILE.replace("open Nat", f"{LEMMA}\n\nopen Nat")),
        (
            f"import Std\nimport Lean\nopen List\n{PROOF}",
            PROVED.replace("Std", "Std\nimport Lean").replace("open Nat", "open List\n\nopen Nat"),
        ),
    ],
)
def test_a_proposal_takes_the_place_of_its_namesakes(code, expected):
    assert place(FILE, code, ["N.t"]) == expected


def test_an_import_is_put_into_a_file_that_has_none():
    assert place("example : True := sorry", "import Std\nexample : True := trivial", "example_1") == (
        "import Std\nexample : True := trivial"
    )


def test_one_round_of_searches_a_proposal_a_review_and_notes(tmp_path):
    search = call("grep_mathlib", pattern="theorem le_add_right", path="Init/Data/Nat")
    cheat = propose("exact cheat.elim", before="axiom cheat : False\n")
    script = [search + search, search, cheat, say("That is an axiom."), say("No axioms."), propose("omega")]
    with ScriptedServer(script) as server, refining(tmp_path, server, tools="grep_mathlib", price="1,1") as run:
        state = run.finish()
    first, searched, late, reviewing, noting, second = server.requests
    assert first.tools == ["grep_mathlib", "propose_proof"]
    assert ["le_add_right" in result for result in searched.results] == [True, True]
    assert "The round of searches is over" in late.last_result
    assert "+axiom cheat" in reviewing.text
    assert "That is an axiom." in noting.text
    assert all(part in second.text for part in ("exact cheat.elim", "That is an axiom.", "No axioms."))
    assert (state.accepted_text, state.bill.spending["reflection"].calls) == (DOUBLE.replace("sorry", "omega"), 2)


@pytest.mark.parametrize(("memory", "remembered"), [("none", [3]), ("history", [2, 3])])
def test_memory_without_a_model_and_the_persons_lemma_outlives_every_proposal(tmp_path, memory, remembered):
    gate, mine = Gate(), "theorem mine : True := trivial\n\n"
    script = [propose("exact wrong1"), propose("exact wrong2").held(gate), propose("exact wrong3"), propose("omega")]
    with ScriptedServer(script) as server, refining(tmp_path, server, memory=memory, history=2) as run:
        server.wait_for_request(2)
        run.send(protocol.Save(base=DOUBLE, text=mine + DOUBLE))
        gate.release()
        assert run.finish().accepted_text == mine + DOUBLE.replace("sorry", "omega")
    assert [number for number in (1, 2, 3) if f"wrong{number}" in server.requests[3].text] == remembered


def test_single_shot_sampling_is_one_request_and_takes_a_block_of_code(tmp_path):
    reply = say(
        f"By arithmetic.\n```lean4\nimport Nope\n{DOUBLE}```\nOr:\n```lean\n{DOUBLE.replace('sorry', 'rfl')}```"
    )
    with ScriptedServer([reply]) as server, refining(tmp_path, server, iterations=1) as run:
        state = run.finish()
    assert (state.ended.outcome, state.file.text) == ("unsolved", DOUBLE.replace("sorry", "rfl"))
    assert [judged.verdict.outcome for judged in run.events(events.Judged)] == ["rejected"]


def test_web_search_sends_only_the_query_and_an_outage_is_not_a_lack_of_hits(tmp_path, monkeypatch):
    asked, answers = [], [(200, {"results": [{"title": "Doubling", "url": "u", "content": "n ≤ 2n"}]}), (429, {})]

    class Tavily(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(
                (self.headers["Authorization"], json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            status, body = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    monkeypatch.setenv("TAVILY_API_KEY", "dummy-web-key")
    script = [
        call("web_search", query="a") + call("web_search", query="b"),
        propose("omega", "import Nope\n"),
        propose("omega"),
    ]
    with HTTPServer(("127.0.0.1", 0), Tavily) as web, ScriptedServer(script) as server:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}/search"
        with refining(tmp_path, server, web_search=True, tavily_url=url, memory="none") as run:
            assert run.finish().ended.outcome == "proved"
        web.shutdown()
    assert asked[0] == ("Bearer dummy-web-key", {"query": "a", "max_results": 5})
    assert server.requests[1].results == ["Doubling\nu\nn ≤ 2n", "Web search is unavailable (HTTP 429)."]
    assert "could not be used" in server.requests[2].text
    assert b"dummy-web-key" not in run.run.journal.read_bytes()
