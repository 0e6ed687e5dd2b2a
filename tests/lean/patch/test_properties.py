"""Seeded, random edits by both sides."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.lean.patch.authorship import Authorship
from coprover.lean.text import splices
from coprover.lean.text.source import Source
from tests.lean.patch.patching import patching

BLOCKS = [
    "def f (n : Nat) : Nat :=\n  n + 1",
    "-- A comment.\n@[simp] theorem f_zero : f 0 = 1 :=\n  rfl",
    "#guard f 1 == 2",
    "/-- The first. -/\ntheorem a (n : Nat) : n < f n := by\n  sorry",
    "structure S where\n  x : Nat := 3",
    "theorem b (n : Nat) : f n ≠ 0 := by\n  sorry",
]
CHALLENGE = "\n\n".join(BLOCKS) + "\n"
PROOFS = [
    ("f n := by\n  sorry", "f n := by\n  unfold f; omega"),
    ("≠ 0 := by\n  sorry", "≠ 0 := by\n  exact never n"),
    ("theorem b", "theorem never (n : Nat) : f n ≠ 0 := by simp [f]\n\ntheorem b"),
]
MEDDLING = [
    ("n + 1", "n + 1 + 0"),
    ("n + 1", "n + 2"),
    ("@[simp] ", ""),
    ("#guard f 1 == 2\n", ""),
    (":= 3", ":= 4"),
    ("-- A comment.\n", ""),
    ("/-- The first. -/", "/-- Mine. -/"),
    ("structure S", "#eval 66\n\nstructure S"),
    ("#guard", "axiom cheat : False\n\n#guard"),
    ("(n : Nat) : n < f n", "(m : Nat) : m < f m"),
    ("structure S", "/-\nstructure S"),
    ("def f", "set_option autoImplicit false\n\ndef f"),
]
TYPING = [
    ("def f", "-- Typed on top.\ndef f"),
    ("structure S", "theorem typed : 1 = 1 := rfl\n\nstructure S"),
    ("theorem b", "#check Nat.succ\n\ntheorem b"),
    ("f 0 = 1 :=\n  rfl", "f 0 = 1 :=\n  by decide"),
]


def replaced(text, edits):
    for old, new in edits:
        text = text.replace(old, new, 1)
    return text


@pytest.mark.long
async def test_the_persons_bytes_stay_and_the_result_is_accepted_or_refused(lean):
    accepted = 0
    async with patching(lean, CHALLENGE) as run:
        for seed in range(14):
            chance = random.Random(seed)
            steps = [(False, edit) for edit in PROOFS + chance.sample(MEDDLING, chance.randint(0, 3))]
            steps += [(True, edit) for edit in chance.sample(TYPING, chance.randint(0, 2))]
            chance.shuffle(steps)
            text, authorship, typed = CHALLENGE, Authorship(own=CHALLENGE), []
            for by_person, step in steps:
                edit = splices.between(text, replaced(text, [step]))
                authorship = authorship.after(text, edit, by_person)
                typed += [step] * (by_person and bool(edit))
                text = splices.apply(text, edit)
            patched, verdict = await run.judge(text, authorship)
            if verdict.accepted:
                accepted += 1
                helper = "private theorem never (n : Nat) : f n ≠ 0 := by simp [f]\n\n"
                assert helper in patched, seed
                assert patched.replace(helper, "") == replaced(CHALLENGE, [*typed, *PROOFS[:2]]), (seed, text)
                assert verdict.warnings == (), seed
    assert accepted >= 8


LINES = st.lists(st.sampled_from(["a\n", "b\n", "  c\n", "\n"]), max_size=8).map("".join)


@given(LINES, st.lists(st.tuples(st.booleans(), LINES), max_size=5))
def test_no_text_of_the_models_becomes_the_persons(start, steps):
    text, authorship = start, Authorship(own=start)
    for by_person, lines in steps:
        place = len(lines) % (len(splices.lines(text)) + 1)
        new = splices.lines(text)
        new[place : place + len(lines) % 2] = [lines if by_person else lines.upper().replace("\n", "!\n")]
        edit = splices.between(text, "".join(new))
        authorship = authorship.after(text, edit, by_person)
        text = splices.apply(text, edit)
        assert "!" not in authorship.own
        assert all(
            0 <= mark.start <= mark.stop <= len(text) + 1 and "!" not in mark.of(text) for mark in authorship.marks
        )


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["\n", "\r\n"]))), LINES, st.booleans())
def test_a_rewritten_file_keeps_the_bytes_of_every_line_that_stays(lines, added, bom):
    source = Source("\ufeff" * bom + "".join(map("".join, lines)))
    assert source.saved_with(source.text) == source.saved
    assert Source(source.saved_with(added)).text == added
    assert source.saved_with(f"{source.text}new\n").startswith(source.saved)
