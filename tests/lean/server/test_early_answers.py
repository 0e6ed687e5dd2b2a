"""Random edits, each compared with what a cold `lean --json` says of the same text."""

import asyncio
import json
import random

import pytest

from coprover.lean.server.checker import Checker
from coprover.lean.text.positions import position_at

START = """namespace Walk

def f (n : Nat) : Nat := n + 0

/-- A simp lemma whose proof matters to `dsimp`. -/
@[simp] theorem f_eq (n : Nat) : f n = n := by
  simp [f]

theorem two (𝓝 : Nat) : f (f 𝓝) = 𝓝 := by
  have h : f 𝓝 = 𝓝 := by
    simp
  rw [h, h]

open Nat in
theorem three (a b : Nat) (h : a ≤ b) : f a < succ b := by
  dsimp only [f_eq]
  sorry

private theorem four : f 4 = 4 := two 4

example : f 1 = 1 ∧ True :=
  ⟨f_eq 1, sorry⟩

mutual
theorem even : 0 = 0 := by trivial
theorem odd : 1 = 1 := rfl
end

/-- info: 'Walk.odd' does not depend on any axioms -/
#guard_msgs in
#print axioms odd

theorem last : True := .intro

#print axioms four
end Walk
"""
PROOF_BITS = [
    "simp [f]",
    "simp\n",
    "rw [h, h]",
    "dsimp only [f_eq]",
    "sorry",
    "two 4",
    "by\n  simp [f]",
    "f_eq 1",
    "trivial",
]
REPLACEMENTS = [
    *("rfl", "omega", "sorry", "exact 𝓝", "exact", "(simp", "simp)", "exact ⟨", "/- simp", "simp -/", "-- 𝔽 simp"),
    *(
        'exact "𝔽',
        "have : 1 = 2 := by\n    skip\n  simp",
        "fun",
        "by",
        "simp <;>",
        "match 1 with",
        "set_option pp.all true in",
    ),
    *("trivial\ntheorem extra : 1 = 2 := rfl", "rfl where", "exact `(1)", "«", "\n", "decide +kernel", "exact?"),
]
RENAMES = [
    ("theorem two", "theorem new : 1 = 2 := sorry\ntheorem two"),
    ("f 4 = 4", "f 4 = 5"),
    ("succ b", "b"),
    ("theorem two", "theorem deux"),
    ("n + 0", "0 + n"),
    ("@[simp] ", ""),
    ("namespace Walk\n", "/-\n"),
]


def edited(rng, text):
    """Mostly in a proof, where the answer is early."""
    if rng.random() < 0.3:
        return text.replace(*rng.choice(RENAMES), 1)
    present = [bit for bit in PROOF_BITS if bit in text] or ["theorem"]
    return text.replace(rng.choice(present), rng.choice(REPLACEMENTS), 1)


async def cold(lean, text):
    _, printed = await lean.run("--setup", "setup.json", "--json", "Main.lean", files={"Main.lean": text})
    messages = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    severity = {"information": "info"}
    return sorted(
        ((m["pos"]["line"], m["pos"]["column"] + 1), severity.get(m["severity"], m["severity"]), gist(m["data"]))
        for m in messages
    )


def gist(text):
    # The editor and the command line number metavariables, and lay out hints, differently.
    return "".join(c for c in text.strip().partition("\n")[0] if not c.isdigit())


def summary(check):
    return sorted((tuple(found.start), found.severity, gist(found.text)) for found in check.diagnostics)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
@pytest.mark.long
async def test_settled_checks_equal_a_cold_compile_and_early_ones_are_never_wrong(lean, seed):
    rng, checker, text, early_answers = random.Random(seed), Checker(lean, 120), START, 0
    try:
        await checker.check(text)
        for _ in range(12):
            if rng.random() < 0.5:
                text = START
                await checker.check_early(text)
            text = edited(rng, text)
            early = await checker.check_early(text)
            settled, expected = await asyncio.gather(checker.check(text), cold(lean, text))
            assert summary(settled) == expected, text
            if not early.settled:
                early_answers += 1
                stop = (early.known_from, 1)
                for kind in ("diagnostics", "goals"):
                    fresh, final = ([f for f in getattr(c, kind) if f.start < stop] for c in (early, settled))
                    assert fresh == final, text
                assert [e for e in early.errors if e.start <= stop] == [e for e in settled.errors if e.start <= stop]
    finally:
        await checker.close()
    assert early_answers >= 3


def slow_file(proofs):
    theorems = (
        f"theorem t{n} (𝓝 : Nat) : f 𝓝 + {n} = {n} + 𝓝 := by\n  sleep 60\n  {proof}\n\n"
        for n, proof in enumerate(proofs)
    )
    return f"def f (n : Nat) := n\n\n{''.join(theorems)}"


PROOFS = [
    "simp [f]; omega",
    "rw [f]; sorry",
    "exact t0 𝓝",
    "stop rfl",
    "cases 𝓝 <;> sorry",
    "(simp",
    "run_tac IO.println 1",
    "exact sorry",
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
async def test_edits_in_any_order_are_answered_ahead_of_the_document_and_then_settle_exactly(lean, seed):
    rng, checker, proofs, sketches = random.Random(seed), Checker(lean, 120), [PROOFS[0]] * 11 + [PROOFS[1]], 0
    try:
        first = await checker.check_first(slow_file(proofs))
        assert (first.known_from, first.goals) == (1, (await checker.check(slow_file(proofs))).goals)
        for _ in range(4):
            answers = {}
            for place in sorted(rng.sample(range(12), 4), key=lambda place: place + rng.randrange(6)):
                proofs[place] = rng.choice([proof for proof in PROOFS if proof != proofs[place]])
                answers[place] = await checker.check_early(text := slow_file(proofs))
            settled, expected = await asyncio.gather(checker.check(text), cold(lean, text))
            assert summary(settled) == expected, text
            for place, early in answers.items():
                sketches += early.known_from == 1
                line = position_at(text, text.index(f"theorem t{place} ")).line
                for kind in ("diagnostics", "goals"):
                    fresh, final = (
                        [f for f in getattr(c, kind) if line <= f.start.line < line + 4] for c in (early, settled)
                    )
                    assert fresh == final, text
    finally:
        await checker.close()
    assert sketches >= 3
