"""Each tool's answer, as the model reads it, from one engine."""

import json

import pytest

from coprover.agent.prompts.system import system_prompt
from coprover.agent.run import protocol
from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import BUILT_IN, Toolbox
from tests.runs import asker, engine

TEXT = """/-- Twice the number. -/
def twice (n : Nat) : Nat := n + n

theorem twice_eq (n : Nat) : twice n = 2 * n := by
  unfold twice
  omega

theorem goal (𝓝 : Nat) (h : 0 < 𝓝) : twice 𝓝 + 0 > 𝓝 := by
  have step : twice 𝓝 = 2 * 𝓝 := by
    sorry
  rw [Nat.add_zero]
  exact sorry
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with engine(tmp_path_factory.mktemp("tools"), TEXT, paused=True) as started:
        yield started
        assert started.state.file.version == 0


@pytest.fixture
def ask(run):
    return asker(run)


def test_a_tool_is_offered_only_when_it_is_on():
    offered = Toolbox().offered
    assert BUILT_IN.keys() - offered(Settings()) == {"propose_proof", "web_search"}
    assert offered(Settings(tools="lean_goal")) == (*Toolbox().groups()["file"], "lean_goal")


@pytest.mark.parametrize("allow_disproof", [False, True])
def test_the_prompt_and_the_schemas_are_small(allow_disproof):
    settings, toolbox = Settings(allow_disproof=allow_disproof), Toolbox()
    prompt = system_prompt(settings, "prover", None, toolbox.offered(settings))
    schemas = json.dumps([{"type": "function", "function": dict(spec)} for spec in toolbox.specs(settings)])
    assert len(prompt) + len(schemas) <= 7_500


def test_views(ask):
    assert (
        ask("view_working_file", offset=5, limit=2)
        == "5\t  unfold twice\n6\t  omega\n[Up to line 6 of 12; go on with offset=7.]"
    )
    assert "only 12 lines" in ask("view_working_file", offset=99)
    assert "2 goals left" in ask("view_original_file")


def test_an_edit_is_answered_with_errors_first_and_then_goals(ask):
    answer = ask(
        "edit_working_file", old_string="rw   [Nat.add_zero]\nexact sorry", new_string="let unused := 1\nexact h"
    )
    assert answer.startswith("Indented your text as the file is, and edited lines 11-12. 1 error, 1 goal left")
    assert answer.index("error at line 12, column 3:\n12\t  exact h") < answer.index("⊢ twice 𝓝 = 2 * 𝓝")
    assert "linter" not in answer
    assert "declaration uses" not in answer


def test_an_error_comes_before_the_goals_that_it_leaves_unsolved(ask):
    code = "example : 1 = 1 ∧ 2 = 2 := by\n  constructor\n  · exact nope\n  skip"
    answer = ask("lean_repl_run_scratch_code", code=code)
    assert answer.index("nope") < answer.index("unsolved goals")


def test_a_suggestion_is_kept(ask):
    answer = ask("edit_working_file", old_string="by\n    sorry", new_string="by\n    simp? [twice_eq]")
    assert "Try this" in answer
    assert "simp only [twice_eq]" in answer


def test_goals(ask):
    before, after = ask("lean_goal", line=11).split("After:")
    assert before.rstrip().endswith("⊢ twice 𝓝 + 0 > 𝓝")
    assert after.endswith("⊢ twice 𝓝 > 𝓝")
    assert ask("lean_goal", line=6).endswith("After:\nno goals")
    assert "not inside a tactic proof" in ask("lean_goal", failed=True, line=2)
    assert "no line 99" in ask("lean_goal", failed=True, line=99)
    assert ask("lean_term_goal", line=12, column=9).endswith("⊢ twice 𝓝 > 𝓝")


def test_messages_of_a_range(ask):
    assert "1 goal left" in ask("lean_diagnostic_messages", start_line=11)


def test_hover_and_references_count_columns_in_characters(ask):
    column = TEXT.split("\n")[7].index("twice") + 1
    assert "Twice the number." in ask("lean_hover_info", line=8, column=column)
    assert "on 5 lines" in ask("lean_references", line=8, column=column)
    assert "In the libraries:\nInit." in ask("lean_references", line=11, column=12)


def test_the_source_of_a_declaration(ask):
    assert "def twice" in ask("lean_declaration_file", symbol="twice")
    for symbol in ("Nat.add_zero", "List.reverse_reverse"):
        assert symbol.partition(".")[2] in ask("lean_declaration_file", symbol=symbol)
    assert "neither" in ask("lean_declaration_file", failed=True, symbol="No.such")
    assert "not a name" in ask("lean_declaration_file", failed=True, symbol="x\n#eval 1")


def test_the_outline(ask):
    assert (
        ask("lean_file_outline")
        == "2-2 def twice: complete\n4-6 theorem twice_eq: proved\n8-12 theorem goal: has sorry"
    )


def test_scratch_code_sees_the_working_file_up_to_the_target(ask):
    scratch = "lean_repl_run_scratch_code"
    assert ask(scratch, code="#eval twice 4").endswith("info at line 1, column 1:\n8")
    assert "only with a later `after_line`" in ask(scratch, code="#check twice_eq", after_line=2)
    assert ask(scratch, code="theorem twice_eq : twice 1 = 2 := rfl").startswith("No errors")
    assert "1 error" in ask(scratch, code="#check goal", after_line=10)
    assert "Std.HashMap" in ask(scratch, code="import Std.Data.HashMap\n#check Std.HashMap")
    assert "Nope" in ask(scratch, failed=True, code="import Nope")


def test_a_long_answer_is_cut_and_says_so(ask):
    facts = " ".join(f"(h{n} : {'Z' * 200} = {n})" for n in range(20))
    goal = f"example ({'Z' * 200} : Nat) {facts} : False := by sorry"
    answer = ask("lean_repl_run_scratch_code", code=goal)
    assert "characters cut" in answer
    assert answer.endswith("⊢ False")
    flood = ask("lean_repl_run_scratch_code", code="example : False := trivial\n" * 90)
    assert len(flood) <= 6000
    assert "further errors" in flood


def test_a_draft_has_goals_and_errors_of_its_own(run):
    draft = TEXT.replace("  rw [Nat.add_zero]", "  clear h\n  rfl")
    assert [error.start.line for error in run.send(protocol.CheckDraft(draft=draft)).errors] == [12]
    goals = run.send(protocol.GoalsAt(position=(11, 10), draft=draft))
    assert ("h :" in goals.before[0], "h :" in goals.goals[0]) == (True, False)


@pytest.mark.long
def test_a_flood_of_messages_is_bounded_and_its_error_kept(run):
    flood = "#check 1\n" * 1100 + '#eval IO.print ("".pushn (Char.ofNat 120) 900000)\nexample : False := trivial\n'
    for draft in (flood, flood[9000:]):
        check = run.send(protocol.CheckDraft(draft=draft, settled=True))
        assert (len(check.errors), len(check.diagnostics) <= 1000, len(check.model_dump_json()) < 200_000) == (
            1,
            True,
            True,
        )
