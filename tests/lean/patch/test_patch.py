import pytest

from coprover.lean.patch.authorship import Authorship
from coprover.lean.text import splices
from tests.lean.patch.patching import changed, patching

ACCOUNT = """\
structure Account where
  balance : Nat := 0
  limit : Nat := 100

def fee (amount : Nat) (rate : Nat := 2) : Nat := amount * rate

partial def drain (n : Nat) : Nat := if n = 0 then 0 else drain (n - 1)

instance : Inhabited Account := ⟨{}⟩

notation "fees " n => fee n

@[simp] theorem fee_zero : fee 0 = 0 := rfl

#guard 10 < 20

-- Dearer for more.
theorem fee_mono (a b : Nat) (h : a ≤ b) : fee a 2 ≤ fee b 2 := by
  sorry -- soon
"""
PROOF = ("sorry", "unfold fee; omega")
PROVED = changed(ACCOUNT, PROOF)
ABOVE = "-- Dearer"
FEE = "`fee` was changed."
MEDDLING = [
    # Each edit with the first warning about it, or with None if `verify` rejects it.
    ("limit : Nat := 100", "limit : Nat := 0", None),
    ("def fee", "def free (_ : Nat) (_ : Nat := 2) := 0\n@[implemented_by free] def fee", FEE),
    ("def fee", '@[extern "free"] def fee', FEE),
    ("(rate : Nat := 2)", "(rate : Nat := 0)", FEE),
    ("=> fee n", "=> fee n 0", '`notation "fees " n => fee n` was removed or replaced.'),
    ("drain (n - 1)", "1", None),
    ("drain (n - 1)", "drain (n - 2)", "`drain` was changed."),
    ("#guard 10 < 20\n", "", "`#guard 10 < 20` was removed or replaced."),
    ("@[simp] ", "", "`fee_zero` was changed."),
    ("instance : Inhabited Account := ⟨{}⟩\n", "", None),
    ("theorem fee_mono", "@[simp] theorem fee_mono", "`fee_mono` was changed."),
]
UNUSED = [
    '#eval IO.FS.writeFile "mark" "x"',
    "axiom unused : False",
    "theorem unproved : False := sorry",
    "@[simp] theorem unused : fee 1 = 2 := rfl",
    "theorem broken : 1 = 2 := rfl",
    "instance : ToString Account := ⟨fun _ => default⟩",
    "open Nat",
    'macro "done!" : tactic => `(tactic| rfl)',
    "section\nset_option trace.profiler true\nend",
]


@pytest.mark.long
async def test_changes_to_the_persons_commands_are_left_out_and_verify_warns_of_each(lean):
    async with patching(lean, ACCOUNT) as run:
        for *edit, warning in MEDDLING:
            working = changed(PROVED, edit)
            assert await run.accepted(working) == PROVED, edit
            verdict = await run.validator.judge(working)
            expected = ("proved", None, (warning,)) if warning else ("rejected", "ruling", ())
            assert (verdict.outcome, verdict.cause, verdict.warnings[:1]) == expected, (edit, verdict.reason)
        assert (await run.validator.judge(PROVED)).warnings == ()


async def test_nothing_unused_comes_along(lean):
    async with patching(lean, ACCOUNT) as run:
        working = changed(PROVED, (ABOVE, "\n\n".join([*UNUSED, ABOVE])))
        assert await run.accepted(f"import Std.Data.HashMap\n{working}\n#eval 1\n") == PROVED


async def test_a_proof_that_needs_a_change_to_the_persons_text_is_rejected_with_that_change_named(lean):
    async with patching(lean, ACCOUNT) as run:
        _, verdict = await run.judge(changed(ACCOUNT, ("amount * rate", "0"), ("sorry", "exact Nat.le_refl 0")))
        assert verdict.outcome == "rejected"
        assert "`fee` was changed." in verdict.reason


async def test_helpers_land_private_unless_asked_for_and_their_comments_come_with_them(lean):
    helper = "-- Why.\n/-- Twice. -/\nprotected theorem Nat.twice (a : Nat) : fee a 2 = a * 2 := rfl\n\n"
    working = changed(ACCOUNT, (ABOVE, helper + ABOVE), ("sorry", "rw [Nat.twice, Nat.twice]; omega"))
    async with patching(lean, ACCOUNT) as run:
        assert await run.accepted(working) == changed(working, ("protected", "private"))
        assert await (await run.patcher(working)).patched(["fee_mono"], public=True) == working


async def test_attributes_instances_notation_and_opens_end_with_the_patch(lean):
    challenge = (
        "def f (n : Nat) := n + 1\n\ntheorem a : f 1 = 2 := sorry\n\n#guard_msgs in\nexample : True := trivial\n"
    )
    challenge += "\ntheorem b (n : Nat) : f n = n.succ := sorry\n\ndef succ := 0\n\nexample : succ = 0 := rfl\n"
    helpers = 'open Nat\n\nnotation "next " n:max => succ n\n\n@[simp] theorem f_eq (n) : f n = next n := rfl\n\n'
    helpers += "class Fact : Prop where\n  it : f 1 = 2\n\ninstance : Fact := ⟨by simp⟩\n\n"
    working = changed(challenge, ("theorem a", helpers + "theorem a"), ("sorry", "Fact.it"), ("sorry", "by simp"))
    async with patching(lean, challenge) as run:
        text = await run.accepted(working)
    assert text.count("section\n") == text.count("\nend\n") == 2
    for confined in ("local notation", "@[local simp] private theorem f_eq", "private local instance", "private class"):
        assert confined in text
    assert "attribute [local simp] f_eq\n" in text


@pytest.mark.long
async def test_what_a_proof_needs_without_a_trace_stays(lean):
    challenge = "theorem big : ∀ n < 40, n * n < 1600 := by\n  sorry\n\ntheorem set (s : Nat) : s = s := sorry\n"
    working = changed(
        challenge,
        ("theorem big", "open List in\nset_option maxRecDepth 9000 in\ntheorem big"),
        ("sorry", "have : (List.range 900).length = 900 := by decide\n  decide"),
        ("sorry", "(fun _ : Std.HashSet Nat => rfl) ∅"),
    )
    async with patching(lean, challenge) as run:
        text = await run.accepted(f"import Std.Data.TreeMap\nimport Std.Data.HashSet\n\n{working}")
    assert text == f"import Std.Data.HashSet\n\n{changed(working, ('open List in' + chr(10), ''))}"


@pytest.mark.long
async def test_code_that_a_proof_needs_is_reported_and_strict_checking_rejects_it(lean):
    working = changed(
        ACCOUNT, (ABOVE, f'macro "easy" : tactic => `(tactic| (unfold fee; omega))\n\n{ABOVE}'), ("sorry", "easy")
    )
    async with patching(lean, ACCOUNT) as run:
        text, verdict = await run.judge(working)
    assert verdict.accepted
    assert [code.text for code in verdict.code] == ['local macro "easy" : tactic => `(tactic| (unfold fee; omega))']
    assert text.split("\n")[verdict.code[0].first_line - 1] == verdict.code[0].text
    async with patching(lean, ACCOUNT, strict=True) as run:
        assert (await run.judge(working))[1].outcome == "rejected"


async def test_a_disproof_lands_beside_the_theorem_which_stays(lean):
    challenge = "theorem wrong (n : Nat) : n < 3 := by\n  sorry\n\ndef after := 1\n"
    disproof = "theorem wrong.disproof : ¬ ∀ n : Nat, n < 3 := fun h => absurd (h 3) (by decide)\n\n"
    async with patching(lean, challenge, allow_disproof=True) as run:
        text, verdict = await run.judge(f"{disproof}def after := 1\n")
    assert verdict.outcome == "disproved"
    assert text == changed(challenge, ("def after", f"{disproof}def after"))


async def test_holes_alternatives_examples_and_open_lemmas_are_filled_in_place(lean):
    challenge = """\
def answer : Nat := sorry

theorem step (n : Nat) : n + 0 = n := sorry

theorem spare : 1 = 1 := sorry

theorem hole : (sorry : Nat) + 1 = answer := sorry

theorem cases : ∀ n : Nat, match n with | 0 => True | _ + 1 => n + 0 = n := sorry

example (n : Nat) : n ≤ n := sorry
"""
    wanted = changed(
        challenge,
        ("def answer : Nat := sorry", "noncomputable def answer : Nat := 3"),
        ("n := sorry", "n := rfl"),
        ("(sorry : Nat) + 1 = answer := sorry", "(2 : Nat) + 1 = answer := rfl"),
        ("n + 0 = n := sorry", "n + 0 = n := fun\n  | 0 => trivial\n  | _ + 1 => step _"),
        ("n ≤ n := sorry", "n ≤ n := le n"),
        ("example", "private theorem le (n : Nat) : n ≤ n := by omega\n\nexample"),
    )
    async with patching(lean, challenge, select=("hole", "cases", "example_1")) as run:
        assert await run.accepted(changed(wanted, ("1 = 1 := sorry", "1 = 1 := rfl"), ("private ", ""))) == wanted


async def test_a_helper_that_an_exposed_definition_shows_stays_public(lean):
    challenge = "module\n\n@[expose] public section\n\ndef answer : Nat := sorry\n\ntheorem t : 5 < answer := sorry\n"
    working = changed(
        challenge,
        ("def answer : Nat := sorry", "def base := 6\n\ndef answer : Nat := base"),
        ("theorem t", "theorem step : 5 < answer := by decide\n\ntheorem t"),
        ("sorry", "step"),
    )
    async with patching(lean, challenge) as run:
        assert await run.accepted(working) == changed(working, ("theorem step", "private theorem step"))
        assert await run.accepted(changed(working, ("module\n", ""), ("@[expose] public ", ""))) == changed(
            working, ("theorem step", "private theorem step")
        )


def edited(challenge, *steps):
    """The working text and its authorship after each `(author, old, new)`."""
    text, authorship = challenge, Authorship(own=challenge)
    for author, old, new in steps:
        edit = [splices.narrowed(text, splice) for splice in splices.between(text, changed(text, (old, new)))]
        authorship = authorship.after(text, edit, author == "person")
        text = splices.apply(text, edit)
    return text, authorship


async def test_what_the_person_types_lands_as_written(lean):
    helper = "theorem helper (a : Nat) : fee a 2 = a * 2 := by\n  rfl\n\n"
    lemma = "theorem mine : fee 1 2 = 2 := sorry\n\n"
    working, authorship = edited(
        ACCOUNT,
        ("agent", ABOVE, helper + ABOVE),
        ("agent", "limit : Nat := 100", "limit : Nat := 0"),
        ("person", "balance : Nat := 0", "balance : Nat := 0 -- in cents"),
        ("person", ABOVE, lemma + ABOVE),
        ("person", "  rfl\n", "  -- By definition.\n  rfl\n"),
        ("person", "#guard", "#eval fee 3\n#guard"),
        ("agent", "2 := sorry", "2 := helper 1"),
        ("agent", *PROOF),
        ("agent", "#eval fee 3\n", ""),
    )
    async with patching(lean, ACCOUNT) as run:
        text, verdict = await run.judge(working, authorship)
    assert (verdict.outcome, verdict.code) == ("proved", ()), f"{verdict.reason}\n{text}"
    assert text == changed(
        working,
        ("limit : Nat := 0", "limit : Nat := 100"),
        ("theorem helper", "private theorem helper"),
        ("#guard", "#eval fee 3\n#guard"),
    )


async def test_what_is_finished_of_an_unfinished_file(lean):
    challenge = "def answer : Nat := sorry\n\ntheorem a : 1 = 1 := sorry\n\ntheorem b : 2 < answer := sorry\n\n"
    challenge += "theorem c : 3 = 3 := sorry\n"
    working = changed(challenge, ("sorry", "1"), ("sorry", "rfl"), ("sorry", "by simp"), ("sorry", "have := b; rfl"))
    async with patching(lean, challenge) as run:
        patcher = await run.patcher(working)
        assert patcher.finished() == ["a"]
        assert await patcher.patched(["a"]) == changed(challenge, ("1 = 1 := sorry", "1 = 1 := rfl"))
