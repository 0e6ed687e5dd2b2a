"""The help that the tools give beyond h1's interface."""

import json

import pytest

from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import Toolbox
from coprover.lean.errors import BadInput
from tests.runs import asker, engine
from tests.scripted import ScriptedServer, call

TEXT = """theorem given (n : Nat) : n < n + 1 := sorry

axiom oracle : 1 = 2

macro "twins" a:ident b:ident : command => `(theorem $a : True := trivial theorem $b : True := trivial)
twins left right

namespace Mine
open List in
theorem goal (xs : List Nat) (n m : Nat) (z : Int) (long_hypothesis : n * n * n + m * m * m < n * m * 1000 + 123456)
    (h : ((n - m : Nat) : Int) = z) : xs.reverse.length = xs.length ∧ 0 ≤ z := by
  constructor
  · sorry
  · sorry
end Mine
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with engine(tmp_path_factory.mktemp("assists"), TEXT, select=("goal",), paused=True) as run:
        yield asker(run)


def test_each_tactic_that_is_tried_gets_its_result(ask):
    tactics = ["simp", "by omega", "rw [List.length_reverse]\nskip", "symm", "ring", "sorry", "exact (", "exact nope"]
    answer = ask("lean_goal", line=13, tactics=tactics)
    assert answer.startswith("`simp` closes the goal.\n`omega` fails: omega could not prove")
    assert "`rw [List.length_reverse] skip` closes the goal." in answer
    assert (
        "`symm` leaves:\ncase left\n(as above: xs n m z long_hypothesis h)\n⊢ xs.length = xs.reverse.length" in answer
    )
    assert "`ring` fails: unknown tactic\n`ring` is Mathlib's. Use `grind`" in answer
    assert "`sorry` does not close the goal." in answer
    assert "`exact (` fails: unexpected end of input" in answer
    assert "`exact nope` fails: Unknown identifier `nope`" in answer


def test_a_trial_says_what_a_proof_may_not_use(ask):
    answer = ask("lean_goal", line=14, tactics=["have := given 0; have := oracle; omega"])
    assert "but rests on" in answer
    assert "the axiom `oracle`" in answer
    assert "Unknown identifier" in ask("lean_goal", line=1, tactics=["exact _root_.given n"])
    assert ask("lean_goal", line=10, tactics=["simp"]) == "`simp` closes the goal."
    assert "no goal there" in ask("lean_goal", failed=True, line=3, tactics=["simp"])


def test_shared_hypotheses_come_once_and_casts_have_their_types(ask):
    answer = ask("lean_diagnostic_messages", start_line=9)
    assert answer.count("long_hypothesis : ") == 2
    answer = ask("edit_working_file", at=12, new_string="refine ⟨?a, ?b⟩")
    assert answer.count("long_hypothesis : ") == 1
    assert "h : (↑(n - m) : Int) = z" in answer
    assert "sorry at line 1, column 40, as before: ⊢ n < n + 1" in answer


def test_several_edits_are_all_or_none(ask):
    edits = [
        {"at": "goal", "new_string": "theorem helper (xs : List Nat) : xs.reverse.length = xs.length := by simp"},
        {"at": 13, "new_string": "exact helper xs"},
        {"at": "goal", "old_string": "sorry", "new_string": "omega"},
    ]
    assert "No errors, 1 goal left" in ask("edit_working_file", edits=edits)
    assert "No errors, 1 goal left" in ask("edit_working_file", edits=json.dumps(edits))
    refusal = ask("edit_working_file", failed=True, edits=[*edits, {"old_string": "absent", "new_string": ""}])
    assert refusal.startswith("Nothing was changed: in edit 4, old_string is not in the working file")
    assert "Bad arguments" in ask("edit_working_file", failed=True, edits=[])


@pytest.mark.parametrize(
    ("proof", "remark"),
    [
        ("have := given 0; exact ⟨by simp, by have : 0 < 1 := this; omega⟩", "the open theorem `given`"),
        ("exact absurd oracle (by decide)", "the axiom `oracle`"),
        ("exact absurd (show 1 = 2 from oracle) (by native_decide)", "compiled code"),
    ],
)
def test_an_edit_is_told_what_it_leans_on(ask, proof, remark):
    assert remark in ask("edit_working_file", at="Mine.goal", new_string=f"by\n  {proof}").rpartition("rests on")[2]


def test_an_error_is_told_once_and_with_its_goal(ask):
    answer = ask("edit_working_file", at="12-14", new_string="constructor\nall_goals case nope => skip")
    assert (answer.count("`nope` not found"), "(and 1 more like it)" in answer, "\u0335" in answer) == (1, True, False)
    assert "made no progress\n⊢ 0 ≤ z" in ask("edit_working_file", at=14, new_string="simp only [List.map_nil]")


def test_a_proof_begins_where_lean_says(tmp_path):
    text = "theorem t (n : Nat) : match n with\n  | 0 => True\n  | _ => True := sorry\n  variable (m : Nat)\n"
    script = [call("edit_working_file", at="t", new_string="by split <;> trivial")]
    text += "theorem u : m = m := rfl\n"
    with ScriptedServer(script) as server, engine(tmp_path, text, server, assist="all") as run:
        assert run.finish().file.text == text.replace("sorry", "by split <;> trivial")


def test_a_disproof_is_compared_with_its_theorem(ask):
    false = "theorem bad (n : Nat) : n < 1 := sorry\n\ntheorem bad.disproof : "
    answer = ask("edit_working_file", new_string=f"{false}¬ ∀ n : Nat, n < 1 := fun h => absurd (h 1) (by decide)")
    assert "`Mine.bad.disproof` shows that `Mine.bad` is false." in answer
    assert "does not state the negation" in ask("edit_working_file", new_string=f"{false}¬ 2 < 1 := by decide")


def test_names_resolve_as_at_the_target(ask):
    assert ask("lean_repl_run_scratch_code", code="#check length_reverse").startswith("No errors")
    assert "theorem length_reverse" in ask("lean_declaration_file", symbol="length_reverse")
    assert "twins left right" in ask("lean_declaration_file", symbol="right")


def test_grind_is_cut_to_its_counterexample_and_can_be_had_whole(ask):
    answer = ask("lean_repl_run_scratch_code", code="example (x y : Nat) (h : x < y + 2) : x < y := by grind")
    assert answer.endswith("⊢ False\n[grind] x := 0; y := 0")


@pytest.mark.long
def test_of_several_declarations_the_slow_one_is_named(ask):
    code = "".join(f"theorem t{n} : True := by\n  sleep {ms}\n  trivial\n\n" for n, ms in enumerate([1, 12_000, 1, 1]))
    assert "`Mine.t1` is slow" in ask("edit_working_file", new_string=code)


@pytest.mark.long
def test_a_search_gives_its_best_few(ask):
    answer = ask("lean_repl_run_scratch_code", code="example (x y : Nat) : x * x < y := by apply?")
    assert "None closes the goal. The best 5 of " in answer
    assert len(answer) < 2_000


def test_with_no_assist_the_interface_is_h1s(tmp_path):
    specs = {spec.name: spec for spec in Toolbox().specs(Settings(assist="none"))}
    assert list(specs["edit_working_file"].parameters["properties"]) == ["old_string", "new_string", "replace_all"]
    assert list(specs["lean_goal"].parameters["properties"]) == ["line", "column"]
    with engine(tmp_path, TEXT, select=("goal",), paused=True, assist="none") as run:
        ask = asker(run)
        assert "takes no `tactics`" in ask("lean_goal", failed=True, line=13, tactics=["simp"])
        answer = ask("edit_working_file", old_string="constructor", new_string="have := oracle; constructor")
        assert (answer.count("long_hypothesis : "), answer.count("h : ↑(n - m) = z")) == (2, 2)
        assert "rests on" not in answer
        assert "Mathlib's" not in ask("lean_repl_run_scratch_code", code="example : 1 = 1 := by ring")
        assert "1 error" in ask("lean_repl_run_scratch_code", code="#check given")


def test_assists_are_chosen_by_name():
    assert Settings(assist="early, names").assist == ("names", "early")
    assert set(Settings().assist) - set(Settings(assist="all,-early").assist) == {"early"}
    with pytest.raises(BadInput, match="Did you mean `early`"):
        Settings().changed({"assist": "erly"})
