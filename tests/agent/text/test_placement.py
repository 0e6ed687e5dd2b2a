import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.text.brevity import condensed
from coprover.agent.text.casts import with_first_cast_types, without_cast_types
from coprover.agent.text.matching import NoUniqueMatch
from coprover.agent.text.merging import with_saved_changes
from coprover.agent.text.placement import Given, plan_placed
from coprover.lean.text import splices

TEXT = """/-- Doc. -/
theorem a : P := by
  have h : Q := by sorry
  · sorry
  exact foo
  sorry

theorem N.b : ∀ n, R n
  | 0 => sorry
  | _ => rfl

-- The last.
theorem c : S := sorry
"""


def placed(at, new, old=None, text=TEXT):
    return splices.apply(text, plan_placed(text, at, old, new, False, Given(TEXT, ["c"])))


@pytest.mark.parametrize(
    ("at", "new", "was", "becomes"),
    [
        ("3", "simp", "by sorry", "by simp"),
        ("3", "by simp", "by sorry", "by simp"),
        ("3", "intro x\nsimp", "by sorry", "by\n    intro x\n    simp"),
        ("3", "have h : Q := q", "by sorry", "q"),
        ("4", "cases n with\n| zero => rfl", "· sorry", "· cases n with\n    | zero => rfl"),
        ("4", "· intro x\n  simp", "· sorry", "· intro x\n    simp"),
        ("4", "  intro x\n  simp", "· sorry", "· intro x\n    simp"),
        ("3", "have k : K := x\nomega", "by sorry", "by\n    have k : K := x\n    omega"),
        ("c", "omega", "S := sorry", "S := by omega"),
        ("c", "intro x\nomega", "S := sorry", "S := by\n  intro x\n  omega"),
        ("c", "open X in\ntheorem c : S := s", "theorem c : S := sorry", "open X in\ntheorem c : S := s"),
        (
            "b",
            "theorem N.b : B := b\n\ntheorem d : D := b",
            "∀ n, R n\n  | 0 => sorry\n  | _ => rfl",
            "B := b\n\ntheorem d : D := b",
        ),
        ("4", "· simp", "· sorry", "· simp"),
        ("5", "exact bar", "foo", "bar"),
        ("5", "", "  exact foo\n", ""),
        ("5-6", "have k : T := by\n  simp", "exact foo\n  sorry", "have k : T := by\n    simp"),
        ("6", "  skip\n  rfl", "foo\n  sorry", "foo\n  skip\n  rfl"),
        ("6", "skip\n  rfl", "foo\n  sorry", "foo\n  skip\n  rfl"),
        ("13", "by\n  simp", "S := sorry", "S := by\n  simp"),
        ("c", "by\nsimp\nrfl", "S := sorry", "S := by\n  simp\n  rfl"),
        ("c", ":= by\n  simp", "S := sorry", "S := by\n  simp"),
        ("c", "| 0 => rfl\n| _ => rfl", "S := sorry", "S\n  | 0 => rfl\n  | _ => rfl"),
        ("b", "by simp", "R n\n  | 0 => sorry\n  | _ => rfl", "R n := by simp"),
        ("a", "theorem new : T := t", "/-- Doc.", "theorem new : T := t\n\n/-- Doc."),
        ("c", "theorem c : U := u", "S := sorry", "U := u"),
        ("c", "", "theorem c : S := sorry\n", ""),
    ],
)
def test_an_edit_goes_where_it_says(at, new, was, becomes):
    assert placed(at, new) == TEXT.replace(was, becomes)


@pytest.mark.parametrize(
    "after", ['local notation "x" => 1', "grind_pattern c => f x", "@[to_additive\n  d']\ntheorem d := e"]
)
def test_what_follows_a_declaration_stays(after):
    assert placed("c", "s", text=f"{TEXT}{after}\n") == f"{TEXT.replace('S := sorry', 'S := s')}{after}\n"


def test_the_models_work_moves_with_its_theorem_and_a_doc_comment_stays_on_its_own():
    goal, mine = "theorem goal : G := by\n  sorry\n\n", "theorem mine : M := by\n  a\n  b\n  c\n\n"
    step, worked = "theorem step : S := s\n\n", goal.replace("sorry", "skip\n  sorry")
    assert with_saved_changes(goal + mine, worked + mine, mine + goal) == (mine + worked, True)
    saved = f"{mine}/-- Doc. -/\n{goal}"
    assert with_saved_changes(goal, step + worked, saved) == (f"{mine}{step}/-- Doc. -/\n{worked}", True)
    assert with_saved_changes(goal, step + worked, f"private {step}{goal}")[0] == f"private {step}{worked}"


def test_a_quote_need_be_unique_only_at_the_place():
    assert placed("N.b", "z", old="sorry") == placed("9", "z", old="sorry") == TEXT.replace("0 => sorry", "0 => z")


@pytest.mark.parametrize(("at", "why"), [("d", "no declaration"), ("14", "lines 1-13"), ("3-2", "lines 1-13")])
def test_a_place_that_is_not_there_is_refused(at, why):
    with pytest.raises(NoUniqueMatch, match=why):
        placed(at, "simp")


@given(st.permutations(["3", "4", "5", "6", "9", "13"]), st.sampled_from(["x", "x\ny", "by\n  x\n  y"]))
def test_lines_keep_their_numbers_through_the_edits_of_one_call(lines, new):
    def made(order):
        text = TEXT
        for line in order:
            text = placed(line, new, text=text)
        return text

    assert made(lines) == made(sorted(lines, key=int, reverse=True))


def test_a_cast_tells_its_type_once_in_each_statement():
    goal = "h : (↑(n - (↑k : ℤ)) : ℝ) = (↑z : ℝ) * (↑(f x).1 :\n  ℝ)\n⊢ (↑a : ℝ) ∈ (↑s ∪ t) ∧ ∀ (x : ℕ), p"
    assert with_first_cast_types(goal).split("\n") == [
        "h : (↑(n - (↑k : ℤ)) : ℝ) = ↑z * ↑(f x).1",
        "⊢ (↑a : ℝ) ∈ (↑s ∪ t) ∧ ∀ (x : ℕ), p",
    ]
    assert without_cast_types(goal) == "h : ↑(n - ↑k) = ↑z * ↑(f x).1\n⊢ ↑a ∈ (↑s ∪ t) ∧ ∀ (x : ℕ), p"


def test_a_long_proof_term_is_cut_and_its_type_is_not():
    term, kind = "  " + "step " * 100, "  " + "T " * 200
    cut = condensed(f"Type mismatch\n{term}\n{term}\nhas type\n{kind}")
    assert cut.endswith(f"\nhas type\n{kind}")
    assert len(cut) < len(kind) + 250
