"""Which declarations become targets, and which challenges are refused before anything is spent."""

import pytest

from coprover.lean.errors import BadInput
from coprover.lean.validator.records import Challenge, Target, Task
from coprover.lean.validator.validator import Validator

MIXED = """axiom given : 1 ≤ 2
def size : Nat := sorry
namespace Shapes
/-- The area. -/
theorem area : size * size = 49 := by
  sorry
theorem «other side» : 2 ≤ 3 := sorry
end Shapes
example : 3 ≤ 4 := sorry
"""


async def load(lean, text, **task):
    async with await Validator.open(lean, text, Task(**task), 240) as validator:
        return validator.challenge


async def test_every_open_declaration_is_a_target_by_default(lean):
    challenge = await load(lean, MIXED)
    assert [(t.name, t.kind, t.first_line, t.last_line, t.statement) for t in challenge.targets] == [
        ("size", "hole", 2, 2, "Nat"),
        ("Shapes.area", "proof", 4, 6, "size * size = 49"),
        ("Shapes.«other side»", "proof", 7, 7, "2 ≤ 3"),
        ("example_1", "proof", 9, 9, "3 ≤ 4"),
    ]
    assert challenge.own_axioms == ("given",)


async def test_a_line_selects_its_declaration_and_the_holes_in_its_statement(lean):
    challenge = await load(lean, MIXED.replace("\n", "\r\n"), select=("6",), assume=("other side",))
    assert [target.name for target in challenge.targets] == ["size", "Shapes.area"]
    assert (challenge.assumed, challenge.others_open) == (("Shapes.«other side»",), ("example_1",))


@pytest.mark.parametrize(
    ("text", "task", "message"),
    [
        ("import Nowhere\ntheorem goal : True := sorry", {}, "There is no module `Nowhere`"),
        ("theorem goal : Nat.nothing = 1 := sorry", {}, "`goal` does not compile, and the error is not in a proof"),
        ("#check nothing\ntheorem goal : True := sorry", {}, "an error before the target"),
        ("axiom size : Nat\ntheorem goal : size = size := sorry", {}, "pass --assume size"),
        ("theorem goal : (⟨1, sorry⟩ : Fin 1).val = 1 := sorry", {}, "holds a `sorry` that is no answer hole"),
        (
            "def one : Fin 1 := ⟨1, sorry⟩\ntheorem goal : one.val = 1 := sorry",
            {"select": ("goal",)},
            "rests on the `sorry` in `one`",
        ),
        (MIXED, {"select": ("aera",)}, "No declaration is named `aera`. The nearest open ones: `Shapes.area`"),
        (MIXED, {"assume": ("size",)}, "`size` has an answer to fill in"),
        (MIXED, {"assume": ("sorryAx",)}, "cannot be assumed"),
        (MIXED, {"assume": ("nothing",)}, "Nothing is named `nothing`"),
        ("theorem A.goal : True := sorry\ntheorem B.goal : True := sorry", {"select": ("goal",)}, "Give the full name"),
    ],
)
async def test_a_bad_challenge_is_refused_with_its_cause(lean, text, task, message):
    with pytest.raises(BadInput) as refusal:
        await load(lean, text, **task)
    assert message in str(refusal.value)


def challenge(**task):
    target = Target(name="goal", kind="proof", first_line=1, last_line=1, statement="True")
    return Challenge(text="", task=Task(**task), targets=(target,), broken=("#check nothing",))


def test_an_open_target_is_rejected_early_unless_it_may_be_disproved():
    assert "still a `sorry` in `goal`" in challenge().reject_early("", [], ["goal"]).reason
    assert challenge().reject_early("", [], ["scratch"]) is None
    assert challenge(allow_disproof=True).reject_early("", [], ["goal"]) is None


def test_only_new_errors_are_rejected_early():
    text = "theorem goal : True := 1\n\n#check nothing\n#check 1\n"
    assert challenge().reject_early(text, [(3, "unknown")]) is None
    rejection = challenge().reject_early(text, [(3, "unknown"), (1, "mismatch")])
    assert rejection.reason == "The file has errors. Fix them.\nline 1: mismatch"
