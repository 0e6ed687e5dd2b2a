"""What a patch takes from within one of the person's commands."""

import pytest

from coprover.lean.text.changes import changes
from coprover.lean.validator.self_test import groups
from tests.lean.patch.patching import changed, patching
from tests.lean.patch.test_patch import edited

DEFINITIONS = """\
structure Config where
  /-- Retries. -/
  retries : Nat := 3
  slot : Fin 4 := ⟨1, sorry⟩

def pageSize := 4096

def page : {n : Nat // 0 < n} := ⟨pageSize, sorry⟩

structure Pair where
  size : Nat
  small : ∀ n < 2, n < size
  pos : 0 < size

instance : Inhabited Pair where
  default := {
    -- Follows the page.
    size := pageSize
    small := by
      intro n h
      sorry
    pos := by sorry }

def total (xs : Array Nat) (h : 0 < xs.size) : Nat := go (xs[0]'(by sorry))
where
  /-- Adds one. -/
  @[inline] go (n : Nat) : Nat := n + 1

def half : Nat → Nat := sorry

def up (n : Nat) : Nat := if n < 9 then sorry else 0

def some : Nat := by sorry
"""
FILLED = changed(
    DEFINITIONS,
    ("⟨1, sorry⟩", "⟨1, by decide⟩"),
    ("pageSize, sorry", "pageSize, by\n  have : 1 = 1 ∧ 2 = 2 := ⟨rfl, rfl⟩\n  decide"),
    ("intro n h\n      sorry", "have pos : ∀ n < 2, n < pageSize := by decide\n      exact pos"),
    ("by sorry }", "Nat.succ_pos _ }"),
    ("(by sorry)", "h"),
    ("Nat := sorry", "Nat\n  | 0 | 1 => 0\n  | n + 2 => half n + 1"),
    ("sorry else 0", "up (n + 1) else 0\ntermination_by 9 - n\ndecreasing_by omega"),
    ("def some : Nat := by sorry", "noncomputable def some : Nat := Classical.choice ⟨1⟩"),
)
REWRITES = {
    "`Config`": [("/-- Retries. -/\n  retries : Nat := 3", "retries : Nat := 0")],
    "`page`": [("⟨pageSize,", "⟨4096,")],
    "`instance : Inhabited Pair": [("    -- Follows the page.\n", "")],
    "`total`": [("  /-- Adds one. -/\n  @[inline] go", "  go"), (":= go (", ':= dbgTrace "here" fun _ => go (')],
}


@pytest.mark.long
async def test_only_the_holes_of_a_definition_change_and_verify_warns_of_the_rest(lean):
    working = changed(FILLED, *(edit for edits in REWRITES.values() for edit in edits))
    async with patching(lean, DEFINITIONS) as run:
        assert await run.accepted(working) == FILLED
        assert (await run.validator.judge(FILLED)).warnings == ()
        warnings = [each for each in (await run.validator.judge(working)).warnings if each.endswith("was changed.")]
        assert all(warning.startswith(title) for warning, title in zip(warnings, REWRITES, strict=True))
        typed, authorship = edited(DEFINITIONS, ("agent", DEFINITIONS, FILLED), ("person", "⟨pageSize,", "⟨4096,"))
        assert await run.accepted(typed, authorship) == typed


async def test_a_proof_with_an_error_within_a_definition_is_mended(lean):
    challenge = "def three := 3\n\ndef a : Fin 4 := ⟨three, by omega⟩\n\n"
    challenge += "def b : Fin 4 where\n  val := three\n  isLt := Nat.zero_lt_one\n"
    mended = changed(challenge, ("omega", "decide"), ("Nat.zero_lt_one", "by\n    decide"))
    async with patching(lean, challenge) as run:
        assert await run.accepted(mended) == mended
        own = run.validator.original
        assert changes(own, await run.reader.read(mended)) == []
        rewritten = await run.reader.read(changed(mended, ("⟨three", "⟨3"), (":= three", ":= 3")))
        assert changes(own, rewritten) == ["`a` was changed.", "`b` was changed."]


async def test_helpers_in_a_mutual_block_or_under_where_are_pruned_and_confined(lean):
    challenge = """\
mutual
theorem a : 1 = 1 := sorry
end

def first (xs : Array Nat) (h : 0 < xs.size) : Nat × Nat := (xs[0]'sorry, 0)

def four : Nat := sorry

theorem t : four = 4 := sorry
"""
    wanted = changed(
        challenge,
        ("mutual\ntheorem a : 1 = 1 := sorry", "mutual\nprivate theorem b : 1 = 1 := rfl\ntheorem a : 1 = 1 := b"),
        ("'sorry", "'h"),
        (
            "def four : Nat := sorry",
            "section\n\ndef four : Nat := go 2\nwhere\n  @[local simp] go (n : Nat) := n + n\n\nend",
        ),
        ("theorem t", "section\n\nattribute [local simp] four.go\n\ntheorem t"),
        ("sorry", "by simp [four]\n\nend"),
    )
    working = changed(
        challenge,
        ("mutual\n", "theorem two : 2 = 2 := rfl\n\nmutual\ntheorem b : 1 = 1 := rfl\n"),
        ("sorry", "b\n@[simp] theorem junk : 2 = 2 := two"),
        ("sorry, 0)", "h, 0)\nwhere\n  @[simp] junk : 1 + 1 = 2 := rfl"),
        ("sorry", "go 2\nwhere\n  /-- Unused. -/\n  spare := 1\n  @[simp] go (n : Nat) := n + n"),
        ("sorry", "by simp [four]"),
    )
    async with patching(lean, challenge) as run:
        assert await run.accepted(working) == wanted


async def test_what_is_local_on_a_target_outlasts_the_patch_and_attributes_go_to_their_own_helpers(lean):
    challenge = """\
structure P where
  x : Nat

local instance : Nonempty P := sorry

example : Nonempty P := inferInstance

def f (n : Nat) := n + 1

@[local simp] theorem t (n : Nat) : f n = n + 1 := sorry

example (n : Nat) : f n = n + 1 := by simp
"""
    helpers = "mutual\ndef e : Nat → Nat\n  | 0 => 0\n  | n + 1 => o n\n"
    helpers += "@[simp] def o : Nat → Nat\n  | 0 => 0\n  | n + 1 => e n\nend\n\n"
    helpers += "namespace Aux\ntheorem h : True := trivial\nend Aux\n\n"
    working = changed(
        challenge,
        ("local instance", "open Nat\n\nlocal instance"),
        ("sorry", "⟨⟨succ zero⟩⟩"),
        ("@[local", f"{helpers}@[local"),
        ("sorry", "by\n  have := Aux.h\n  have : o 0 = 0 := by simp\n  rfl"),
    )
    async with patching(lean, challenge) as run:
        text = await run.accepted(working)
    assert "end\n\nattribute [local instance] instNonemptyP\n" in text
    assert "end\n\nattribute [local simp] t\n" in text
    assert "attribute [local simp] o\n" in text
    assert "attribute [local simp] e\n" not in text


async def test_code_is_the_persons_only_where_they_typed_it(lean):
    challenge = "theorem t : 1 = 1 := by\n  sorry\n\ntheorem u : 2 = 2 := by\n  sorry\n"
    proved = challenge.replace("sorry", "first | rfl | fail", 1).replace("sorry", "first | rfl | native_decide")
    async with patching(lean, challenge) as run:
        for words in ("fail -- no native_decide, please", "native_decide"):
            text, authorship = edited(challenge, ("agent", challenge, proved), ("person", "fail", words))
            _, verdict = await run.judge(text, authorship)
            assert [piece.first_line for piece in verdict.code] == [5]


async def test_a_disproof_settles_the_twin_of_its_theorem_too(lean):
    twins = next(group.text for group in groups() if group.case[0].name == "twin-falls-with-its-source")
    disproof = f"{twins}\ntheorem grows.disproof : ∃ n : Nat, ¬ n < n * n := ⟨0, by decide⟩\n"
    async with patching(lean, twins, allow_disproof=True) as run:
        assert await run.accepted(disproof) == disproof
