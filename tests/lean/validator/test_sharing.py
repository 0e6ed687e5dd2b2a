"""A submission goes on from the challenge's own start, and is judged as strictly as if it had not."""

import pytest

from coprover.lean.errors import BadInput
from coprover.lean.validator.compilation import Compilation
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator

START = """def one := 1
theorem lost : one = 1 := sorry
theorem leans : 1 = one := lost.symm
theorem unused : 2 = 2 := by decide
theorem base : one = 1 := by simp [one]
theorem step : one + 1 = 2 := by
  rw [base]
"""
CHALLENGE = f"{START}theorem goal : 1 = one := sorry\ntheorem later : 1 + 1 = 2 := by rw [← step, base]\n"
GOAL = Task(select=("goal",))


@pytest.fixture
def shared(monkeypatch):
    """For each submission, the text that was not compiled again."""
    found, receive = [], Compilation.receive

    async def noting(compiler, text, *challenge):
        compiled = await receive(compiler, text, *challenge)
        found.extend([text.encode()[: compiled.shared_bytes].decode()] if challenge else [])
        return compiled

    monkeypatch.setattr(Compilation, "receive", noting)
    return found


async def test_what_is_shared_is_still_checked_wherever_it_is_used(lean, shared):
    cases = [
        ("one := sorry\ntheorem later", "one := base.symm\ntheorem later", "Proved `goal`.", START),
        ("one := sorry\ntheorem later", "one := leans\ntheorem later", "through `leans` → `lost`", START),
        (
            "theorem goal : 1 = one := sorry",
            "  rfl\ntheorem goal : 1 = one := rfl",
            "has errors",
            START.partition("theorem step")[0],
        ),
        ("by decide", "sorry", "rests on a `sorry`", START.partition("theorem unused")[0]),
        ("one := 1", "one := 2 - 0", "errors", ""),
    ]
    async with await Validator.open(lean, CHALLENGE, GOAL, 240) as validator:
        for old, new, reason, start in cases:
            await validator.warm(text := CHALLENGE.replace(old, new).replace("1 = one := sorry", "1 = one := rfl"))
            assert reason in (await validator.judge(text)).reason
            assert shared.pop() == start


async def test_a_challenge_with_a_models_text_shares_nothing(lean, shared):
    async with await Validator.open(lean, CHALLENGE, GOAL, 240, trusted=False, from_skeleton=True) as validator:
        await validator.warm(text := CHALLENGE.replace("1 = one := sorry", "1 = one := rfl"))
        assert ((await validator.judge(text)).outcome, shared) == ("proved", [""])


MANY = "".join(f"theorem t{n} : {n} ≤ 20 := by\n  sleep 20\n  decide\n" for n in range(10))
OPEN = "theorem goal : True := sorry\n"


async def test_the_skeleton_is_confirmed_by_the_whole(lean):
    text = MANY.replace("3 ≤ 20", "30 ≤ 20") + OPEN
    async with await Validator.open(lean, text, Task(), 240, from_skeleton=True) as validator:
        assert [target.name for target in validator.challenge.targets] == ["goal"]
        verdict = await validator.judge(text.replace("sorry", "trivial"))
        assert ([target.name for target in validator.challenge.targets], verdict.accepted) == (["t3", "goal"], False)


async def test_the_skeleton_refuses_what_the_whole_would_and_no_more(lean):
    with pytest.raises(BadInput, match="an error before the target"):
        await Validator.open(
            lean, f"{MANY}theorem bad : Nat.nothing = 1 := by rfl\n{OPEN}", Task(), 240, from_skeleton=True
        )
    guarded = f"{MANY}/-- info: 't1' does not depend on any axioms -/\n#guard_msgs in\n#print axioms t1\n{OPEN}"
    for text, name in [(guarded, "goal"), (MANY.replace("3 ≤ 20", "30 ≤ 20"), "t3")]:
        async with await Validator.open(lean, text, Task(), 240, from_skeleton=True) as validator:
            assert [target.name for target in validator.challenge.targets] == [name]
