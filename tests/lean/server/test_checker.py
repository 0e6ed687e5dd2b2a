import asyncio
from dataclasses import replace
from functools import partial

import psutil
import pytest

from coprover.lean.process.process import LeanFailure
from coprover.lean.server import goals, navigation
from coprover.lean.server.checker import Checker
from coprover.lean.server.connection import Connection
from coprover.lean.server.outline import outline
from coprover.lean.server.reading import CommandReader
from coprover.lean.text.positions import Position
from tests.runs import eventually

TRUE = "theorem a : 1 = 1 := by\n  rfl\n\ntheorem b : 2 = 2 := by\n  rfl\n"
ENDLESS = "partial def spin (n : UInt64) : UInt64 := if n == 1 then n else spin (n + 2)\n#eval spin 0\n"
LEAK = "def leak (words : Nat) : IO Unit := Runtime.forget (Array.replicate words 1)\n"


@pytest.fixture
async def checker(lean):
    opened = Checker(lean, 120)
    yield opened
    await opened.close()


async def outlined(checker, text, reader=None):
    check = await checker.check(text)
    return outline(await (reader or CommandReader(checker)).read(text), check)


def workers(lean):
    uri = lean.project.file.as_uri()
    return [
        p
        for p in psutil.process_iter(["name", "cmdline"])
        if p.info["name"] == "lean" and uri in (p.info["cmdline"] or ())
    ]


async def test_each_answer_is_of_its_own_version_below_a_slow_command(checker):
    for round_ in range(20):
        tactic = "omega" if round_ % 2 else "exact 5"
        text = f"#eval IO.sleep 300\ntheorem a (n : Nat) : n ≤ n + 1 := by {tactic}\ntheorem z : True := trivial\n"
        assert bool((await checker.check_early(text)).errors) == (tactic != "omega")


def lose_notices(monkeypatch, method):
    dispatch = Connection._dispatch
    monkeypatch.setattr(Connection, "_dispatch", lambda self, body: method in body or dispatch(self, body))


@pytest.mark.parametrize("method", [b"$/lean/importClosure", b"$/lean/fileProgress", b"$/lean/ilean"])
async def test_a_check_survives_the_loss_of_one_of_leans_own_notices(checker, monkeypatch, method):
    lose_notices(monkeypatch, method)
    async with asyncio.timeout(120):
        assert len((await checker.check("theorem a : 1 = 2 := by decide\n")).errors) == 1


async def test_a_server_that_publishes_nothing_gives_no_clean_check(checker, monkeypatch):
    lose_notices(monkeypatch, b"publishDiagnostics")
    with pytest.raises(LeanFailure, match="did not report"):
        await checker.check(TRUE)


async def test_a_server_that_declines_to_wait_gives_no_clean_check(checker, monkeypatch):
    send = Connection.send
    monkeypatch.setattr(Connection, "send", lambda self, method, given: send(self, method.replace("wait", "x"), given))
    with pytest.raises(LeanFailure, match="did not report"):
        await checker.check("#eval IO.sleep 100000\n" + TRUE)


async def test_an_early_answer_carries_what_is_known_of_the_rest(checker):
    text = "theorem a : 1 = 1 := by\n  sorry\ntheorem b : 2 = 3 := by\n  sorry\n"
    await checker.check(text)
    edited = text.replace("  sorry", "  skip\n  rfl", 1)
    early = await checker.check_early(edited)
    assert early.known_from == 4
    assert [(goal.start, goal.text) for goal in early.goals] == [((5, 3), "⊢ 2 = 3")]
    assert await checker.check(edited) == early.model_copy(update={"known_from": None})


async def test_an_error_of_the_kernel_is_in_the_early_answer(checker):
    text = "theorem a : List.range 300 = [] := by\n  sorry\ntheorem z : True := trivial\n"
    await checker.check(text)
    early = await checker.check_early(text.replace("sorry", "decide +kernel"))
    assert (early.settled, len(early.errors)) == (False, 1)


async def test_an_error_comes_with_the_import_that_precedes_it(checker):
    await checker.check(TRUE)
    check = await checker.check_early("import Lean\ntheorem a : 1 = 2 := rfl\n")
    assert {error.start.line for error in check.errors} == {2}


async def test_a_rename_shows_the_error_far_below(checker):
    text = TRUE + "theorem c : 1 = 1 := a\n"
    await checker.check(text)
    check = await checker.check_early(text.replace("theorem a", "theorem renamed"))
    assert check.settled
    assert [error.start.line for error in check.errors] == [6]


async def test_each_kind_of_sorry_has_its_own_goal(checker):
    check = await checker.check("""theorem a : 1 = 1 ∧ 2 = 2 ∧ 3 = 3 := by
  refine ⟨sorry, ?_, ?_⟩
  sorry
  · exact (by admit)
private theorem «b c» : 4 = 4 ∧ 5 = 5 := by constructor <;> sorry
def d : Nat := go where go : Nat := sorry
macro "later" : tactic => `(tactic| sorry)
""")
    targets = [[line for line in goal.text.split("\n") if line.startswith("⊢")] for goal in check.goals]
    assert targets == [["⊢ 1 = 1"], ["⊢ 2 = 2"], ["⊢ 3 = 3"], ["⊢ 4 = 4", "⊢ 5 = 5"], ["⊢ Nat"]]


async def test_columns_count_characters_outside_the_basic_plane(checker):
    text = "example (𝓝 𝔽 : Nat) : 𝓝 = 𝔽 := by sorry\n"
    [goal] = (await checker.check(text)).goals
    assert goal.start == (1, text.index("sorry") + 1)
    assert await checker.ask(text, partial(goals.tactic_goals, position=goal.start)) == [goal.text]
    assert "𝔽 : Nat" in await checker.ask(text, partial(navigation.hover, position=Position(1, text.rindex("𝔽") + 1)))


async def test_a_timeout_names_what_ran_and_ends_it(checker, lean):
    await checker.check(TRUE)
    checker.seconds = 2
    with pytest.raises(LeanFailure, match=r"timed out after 2 s. Still running: `b` at line 6, `sleep 60000`"):
        await checker.check_early(TRUE.removesuffix("rfl\n") + "skip\n  sleep 60000\n  rfl\n")
    assert workers(lean) == []
    checker.seconds = 120
    assert (await checker.check(TRUE)).diagnostics == ()


async def test_a_huge_allocation_is_reported_as_such(lean):
    checker = Checker(replace(lean, memory_limit=600 << 20), 120)
    try:
        assert (await checker.check("import Lean\n" + TRUE)).diagnostics == ()
        with pytest.raises(LeanFailure, match="memory limit") as failure:
            await checker.check(f"{LEAK}#eval leak 200000000 *> IO.sleep 60000\n")
        assert failure.value.cause == "memory"
    finally:
        await checker.close()


async def test_code_that_ends_lean_is_a_crash_and_never_a_clean_check(checker):
    with pytest.raises(LeanFailure, match="crashed"):
        await checker.check(TRUE + "#eval (IO.Process.exit 0 : IO Unit)\n")
    assert (await checker.check(TRUE)).diagnostics == ()


async def test_code_that_writes_over_the_protocol_is_a_crash(checker):
    with pytest.raises(LeanFailure, match="crashed"):
        await checker.check('#eval do let p ← IO.Process.spawn {cmd := "printf", args := #["x\\r\\n\\r\\n"]}; p.wait\n')


async def test_a_killed_lean_is_replaced_between_checks_and_during_one(checker, lean):
    await checker.check(TRUE)
    workers(lean)[0].kill()
    assert len((await checker.check(TRUE.replace("2 = 2", "2 = 3"))).errors) == 1
    slow = asyncio.create_task(checker.check(TRUE + "#eval IO.sleep 1000\n#check 7\n"))
    await asyncio.sleep(0.2)
    workers(lean)[0].kill()
    assert [found.text for found in (await slow).diagnostics] == ["7 : Nat"]


async def test_an_abandoned_computation_is_ended(checker, lean):
    await checker.check(TRUE)
    [first] = workers(lean)
    abandoned = asyncio.create_task(checker.check(TRUE + ENDLESS))
    spent = sum(first.cpu_times()[:2])
    async with asyncio.timeout(60):
        await asyncio.to_thread(eventually, lambda: sum(first.cpu_times()[:2]) > spent + 1)
        abandoned.cancel()
        assert (await checker.check(TRUE)).diagnostics == ()
        await asyncio.to_thread(first.wait, 50)
    assert (await checker.check(TRUE)).diagnostics == ()


@pytest.mark.slow
async def test_memory_stays_level_over_many_edits(checker, lean):
    def private():
        return sum(worker.memory_info().rss - worker.memory_info().shared for worker in workers(lean))

    for number in range(2000):
        await checker.check(f"theorem t{number} : {number} + 1 = {number + 1} := rfl\n")
        if number == 100:
            early = private()
    assert private() < early + (100 << 20)


async def test_a_process_that_has_grown_is_replaced(checker, lean):
    await checker.check(TRUE)
    await asyncio.sleep(0)
    [first] = workers(lean)
    await checker.check(f"{TRUE}{LEAK}#eval leak 100000000\n")
    await asyncio.to_thread(first.wait, 50)
    assert (await checker.check(TRUE)).diagnostics == ()


async def test_the_outline_follows_a_sorry_where_no_name_shows_it(checker):
    text = """def f (n : Nat) := n
@[simp] private theorem «f eq» : f n = 0 := by sorry
namespace N
theorem through_simp : f 3 = 0 := by simp
theorem broken : 1 = 2 := rfl
theorem fine : 1 = 1 := by first | rfl | sorry
theorem native : 10 * 10 = 100 := by native_decide
example : f 3 = 0 := through_simp
example : 1 = 1 := fine
end N"""
    entries = await outlined(checker, text)
    assert [(entry.first_line, entry.state, entry.finished) for entry in entries] == [
        (1, "proved", True),
        (2, "has sorry", False),
        (4, "depends on sorry", False),
        (5, "has error", False),
        (6, "proved", True),
        (7, "proved", False),
        (8, "depends on sorry", False),
        (9, "proved", True),
    ]


async def test_the_outline_of_a_module_file(checker):
    text = "module\ntheorem a : 1 = 2 := sorry\npublic theorem b : 2 = 1 := a.symm\npublic theorem c : 1 = 1 := rfl\n"
    entries = await outlined(checker, text)
    assert [entry.state for entry in entries] == ["has sorry", "depends on sorry", "proved"]


async def test_the_outline_follows_an_edit_to_everything_below_it(checker):
    text, reader = f"{TRUE}theorem c : 2 = 2 := b\n", CommandReader(checker)
    opened = text.replace("2 = 2 := by\n  rfl", "2 = 2 := by\n  sorry")
    for version, states in ((text, ["proved"] * 3), (opened, ["proved", "has sorry", "depends on sorry"])) * 2:
        assert [entry.state for entry in await outlined(checker, version, reader)] == states


async def test_the_outline_has_what_leans_parser_finds(checker):
    text = """\
def banner := "usage:
theorem not_a_theorem : False := sorry
end"
open Nat in theorem later (n : Nat) : succ n ≠ n := sorry
@[simp,
  grind =] theorem «two lines» : banner = banner := rfl
macro "claim " name:ident " : " statement:term : command => `(theorem $name : $statement := by decide)
claim made : 1 = 2
theorem stopped : 1 = 1 := by
  stop rfl
open Classical
theorem classical (p : Prop) : p ∨ ¬p := em p
instance : Inhabited String := ⟨banner⟩
"""
    entries = await outlined(checker, text)
    assert [(entry.name, entry.first_line, entry.state, entry.finished) for entry in entries] == [
        ("banner", 1, "proved", True),
        ("later", 4, "has sorry", False),
        ("«two lines»", 6, "proved", True),
        ("made", 8, "has error", False),
        ("stopped", 9, "has sorry", False),
        ("classical", 12, "proved", True),
        ("instInhabitedString_main", 13, "proved", True),
    ]


@pytest.mark.parametrize(
    "proof", ["stop rfl", "have : a = a + 1 := by apply?\n  rfl", "give_up", "have : a = a := sorry\n  give_up"]
)
@pytest.mark.long
async def test_a_goal_that_a_tactic_admits_is_open(checker, proof):
    text = f'macro "give_up" : tactic => `(tactic| sorry)\ntheorem t (a : Int) : a = a := by\n  {proof}\n{TRUE}'
    for check in (await checker.check(text), await checker.check_early(text.replace("2 = 2", "3 = 3"))):
        assert [goal.start.line for goal in check.goals] == ([3, 4] if "sorry" in proof else [3])
        assert "⊢ a = a" in check.goals[-1].text
