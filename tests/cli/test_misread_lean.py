"""Ordinary Lean that a scanner gets wrong."""

import json

import pytest

from coprover.agent.run import protocol
from coprover.agent.text.proposals import place
from coprover.lean.text import splices
from tests.runs import coprover, edit, engine, submit
from tests.scripted import ScriptedServer, call

OPEN = "(n : Nat) : n + 0 = n := by\n  sorry\n"
CASES = {
    "a string of several lines": (
        'def banner : String := "usage:\ntheorem not_a_theorem : False := sorry\nend"\n\n'
        'def quoted (n : Nat) : String := s!"{if n = 0 then "\\"" else "x"} done"\n\n' + f"theorem a {OPEN}",
        "",
    ),
    "an attribute on two lines": (f"theorem a {OPEN}\n@[simp,\n  grind =] theorem later : 1 = 2 := sorry\n", ":a"),
    "a comment in an import": (f"import /- a /- nested -/ comment -/ Std.Data.HashMap\n\ntheorem a {OPEN}", ""),
    "quoted names": (f"theorem «part a» {OPEN}\ntheorem «b, c» {OPEN}\ntheorem plain {OPEN}", ":«part a»,plain,«b, c»"),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.long
def test_it_is_proved_and_applied(tmp_path, case):
    text, select = CASES[case]
    (tmp_path / "Main.lean").write_text(text, encoding="utf-8")
    with ScriptedServer([edit("by\n  sorry", "by\n  rfl", replace_all=True), submit()]) as server:
        done = coprover("prove", f"Main.lean{select}", "--json", "--tools", "file", *server.flags(), cwd=tmp_path)
    assert json.loads(done.stdout.splitlines()[-1])["outcome"] == "proved", done.stderr
    assert coprover("apply", "last", cwd=tmp_path).returncode == 0
    assert (tmp_path / "Main.lean").read_text(encoding="utf-8") == text.replace("by\n  sorry", "by\n  rfl")


@pytest.mark.parametrize(
    ("statement", "old", "new"),
    [
        ("∀ n : Nat, match n with\n  | 0 => True\n  | _ + 1 => 0 < n", "0 < n", "True"),
        ("1 = Id.run do\n  let mut x := 0\n  x := x + 1\n  return x", "return x", "return 1"),
    ],
)
def test_a_statement_with_alternatives_or_do_is_read_whole(tmp_path, statement, old, new):
    text = f"theorem t : {statement} := by\n  sorry\n"
    with ScriptedServer([]) as server, engine(tmp_path, text, server, paused=True) as run:
        proved = text.replace("sorry", "skip\n  sorry")
        assert run.send(protocol.Save(base=text, text=proved)).restated == ()
        assert run.send(protocol.Save(base=proved, text=proved.replace(old, new))).restated == ("t",)


def test_the_goal_within_a_sorry_and_the_edit_of_a_suggestion(tmp_path):
    text = "theorem t (a b : Nat) (h : a + 0 = b) : a = b := by\n  simp? [Nat.add_comm] at h <;> sorry -- done\n"
    script = [call("lean_goal", line=2, column=35), call("lean_goal", line=2), submit()]
    with ScriptedServer(script) as server, engine(tmp_path, text, server, iterations=1, attended=True) as run:
        run.until(lambda state: state.paused)
        (suggestion,) = run.send(protocol.GetSuggestions(line=1, draft=text))
    assert ["⊢ a = b" in request.last_result for request in server.requests[1:]] == [True, True]
    assert splices.apply(text, [suggestion]) == text.replace("simp? [Nat.add_comm]", "simp only [Nat.add_zero]")


def test_a_proposal_replaces_only_its_namesake():
    text = "theorem B.comm : True := trivial\n\nnamespace C\ntheorem goal : True := sorry\nend C\n"
    placed = place(text, "theorem A.comm : True := trivial\n\ntheorem goal : True := A.comm", ["C.goal"])
    assert placed == text.replace("theorem goal", "theorem A.comm : True := trivial\n\ntheorem goal").replace(
        "sorry", "A.comm"
    )
