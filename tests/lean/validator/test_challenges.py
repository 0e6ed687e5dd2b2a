"""Which declarations become targets, and which challenges are refused before anything is spent."""

import pytest

from coprover.lean.errors import BadInput
from coprover.lean.validator.records import Challenge, Task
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
        ("partial def spin (n : Nat) : Fin 1 := if n = 0 then ⟨0, sorry⟩ else spin n", {}, "`spin` never reaches"),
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
@pytest.mark.long
async def test_a_bad_challenge_is_refused_with_its_cause(lean, text, task, message):
    with pytest.raises(BadInput) as refusal:
        await load(lean, text, **task)
    assert message in str(refusal.value)


def test_only_new_errors_count():
    text = "theorem goal : True := 1\n\n#check nothing\n#check 1\n"
    challenge = Challenge(text="", task=Task(), targets=(), broken=("#check nothing",))
    assert challenge.new_errors(text, [(3, "unknown"), (1, "mismatch")]) == [(1, "mismatch")]


async def test_a_theorem_with_an_error_in_its_proof_is_open_and_blocks_nothing(lean):
    text = "theorem begun : 1 = 2 := by\n  exact (\n\ntheorem goal : 2 = 1 := sorry\n\ntheorem easy : True := sorry\n"
    async with await Validator.open(lean, text, Task(select=("easy",)), 240) as validator:
        assert validator.challenge.others_open == ("begun", "goal")
        assert (await validator.judge(text.replace("True := sorry", "True := trivial"))).outcome == "proved"
        leaning = text.replace("True := sorry", "True := absurd begun (by decide)")
        assert (await validator.judge(leaning)).outcome == "rejected"


UNDER_VARIABLES = """\
class Weighted (α : Type) where
  weight : α → Nat
  positive : ∀ a, 0 < weight a

variable {α : Type} [Weighted α] (h : False) {β : Type} [Weighted β]

instance hasLight [Inhabited α] : Nonempty { f : α → Nat // ∀ a, 0 < f a } := sorry

def bounded (a : α) : { n : Nat // 0 < n } := ⟨1, sorry⟩
"""


@pytest.mark.long
async def test_an_open_definition_may_use_the_instance_variables_that_a_theorem_would_have(lean):
    async with await Validator.open(lean, UNDER_VARIABLES, Task(), 240) as validator:
        for first, second, outcome in [
            ("⟨⟨Weighted.weight, Weighted.positive⟩⟩", "by decide", "proved"),
            ("⟨⟨fun _ => 1, fun _ => Nat.one_pos⟩⟩", "Nat.lt_of_lt_of_le Nat.one_pos (Nat.le_refl _)", "proved"),
            ("⟨⟨Weighted.weight, Weighted.positive⟩⟩", "(fun _ => Nat.one_pos) (Weighted.positive a)", "proved"),
            ("h.elim", "by decide", "rejected"),
            ("⟨⟨Weighted.weight, Weighted.positive⟩⟩", "(fun _ => Nat.one_pos) (@Weighted.positive β _)", "rejected"),
        ]:
            verdict = await validator.judge(UNDER_VARIABLES.replace("sorry", first, 1).replace("sorry", second))
            assert verdict.outcome == outcome, (first, second, verdict.reason)


async def test_a_statement_is_printed_as_it_is_where_it_stands(lean):
    text = 'theorem t (n : Nat) : n.succ ≠ 0 := sorry\nprefix:max "⇧" => Nat.succ\n'
    async with await Validator.open(lean, text, Task(), 60) as validator:
        assert validator.challenge.targets[0].statement == "∀ (n : Nat), n.succ ≠ 0"
