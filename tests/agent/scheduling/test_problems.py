"""The loaders, on look-alikes of each benchmark."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.scheduling.problems import find_problems
from coprover.agent.text.cleaning import clean
from coprover.lean.errors import BadInput
from coprover.lean.text.lexer import code_only
from tests.projects import write

OPEN = "theorem t : True := by\n  sorry\n"
PUTNAM = """import Mathlib

-- Note: the bound is met at 4111.
noncomputable abbrev putnam_2031_a1_solution: ℝ → ℝ := sorry
--fun x => 4111 * x
/-- Find the 𝕃ine -- if there is one. -/
theorem putnam_2031_a1: putnam_2031_a1_solution 1 = "--".length :=
sorry
"""
CONJECTURES = """/-
Licence: https://example.invalid/licence
-/
module

public import Util

/-! # Pebbles
- [a proof](https://example.invalid/Pebbles.lean#L4) -/

namespace Pebbles.«7.1»

def heap : Nat := 3

@[category test, AMS 5]
theorem heap_three : heap = 3 := by
  have step : heap = 3 := rfl
  exact step

/-- Is it odd? See www.example.invalid/odd-/
@[category research solved, AMS 5, formal_proof using lean4 at
  "https://example.invalid/odd"]
theorem odd : answer(sorry) ↔ heap % 2 = 1 := by
  sorry

@[formal_proof using lean4 at "https://example.invalid/a", category research open,
  conditional formal_proof using other_system at "https://example.invalid/b" assuming odd heap_three]
theorem odd.variants.cases (n : Nat) :
    match n with
    | 0 => True
    | _ => let m := n; m = n := by
  sorry

@[formal_proof using lean4 at "https://example.invalid/c"]
lemma both : heap = 3 ↔ True where
  mp _ := by sorry
  mpr _ := heap_three

theorem by_cases' : ∀ n : Nat, n = n
  | 0 => rfl
  | _ + 1 => rfl

end Pebbles.«7.1»
"""
SUBSET = """import FormalConjectures.Util.DeclName
import FormalConjectures.Books.«7.1»

def problems : List Name := [
  decl_name% Pebbles.«7.1».heap_three,
  -- decl_name% Pebbles.«7.1».both,
  decl_name% Pebbles.«7.1».odd,
  decl_name% Pebbles.gone
]
"""


@pytest.fixture
def conjectures(tmp_path):
    files = {"Books/7.1.lean": CONJECTURES, "Subsets/FC100Solved.lean": SUBSET, "Util/DeclName.lean": OPEN}
    write(tmp_path, {"lakefile.toml": "", "FormalConjecturesTest/Linter.lean": OPEN})
    return write(tmp_path / "FormalConjectures", files)


def names(*paths):
    return [problem.name for problem in find_problems(list(map(str, paths)))]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            ["src/putnam_2031_b1", "src/putnam_2031_a1", "solutions_replaced_new/putnam_2031_a1_sol"],
            ["src/putnam_2031_a1", "src/putnam_2031_b1"],
        ),
        (["FATEX/10", "FATEX/9", "FATEX/100", "Scratch"], ["FATEX/9", "FATEX/10", "FATEX/100"]),
        (["FormalQualBench/Runge/Main", "FormalQualBench/Runge/Help"], ["FormalQualBench/Runge/Main:MainTheorem"]),
        (["CAT_statement/S_0002", "CAT_statement"], ["CAT_statement/S_0002"]),
        (["MiniF2F/Valid/b", "MiniF2F/Test/a", "MiniF2F/Test"], ["MiniF2F/Test/a", "MiniF2F/Valid/b"]),
        (["Own/B", "A", ".lake/packages/dep/C"], ["A", "Own/B"]),
    ],
)
def test_a_folder_gives_its_layouts_problems_in_order(tmp_path, files, expected):
    write(tmp_path, {"lakefile.lean": "", "Done.lean": "-- sorry\n"} | {f"{name}.lean": OPEN for name in files})
    assert names(tmp_path) == expected


def test_a_hidden_answer_leaves_no_comment_but_the_problems_own():
    hidden = clean(PUTNAM, "hidden")
    assert "4111" not in hidden
    assert hidden.splitlines()[5:] == PUTNAM.splitlines()[5:]
    assert code_only(hidden).split() == code_only(PUTNAM).split()


@pytest.mark.parametrize("comment", [" -- 4111", "\n-- first\n-- 4111", "\n\n/- 4111 /- so -/\n-/", "\n/-! 4111 -/"])
def test_an_answer_is_hidden_however_it_is_written(comment):
    assert "4111" not in clean(
        f"def x_solution :\n  Nat := by sorry{comment}\ntheorem x : x_solution = 1 := sorry", "hidden"
    )


def test_a_filled_answer_takes_the_place_of_its_name():
    filled = clean(PUTNAM, "filled")
    assert filled.splitlines()[6] == 'theorem putnam_2031_a1: ((fun x => 4111 * x) : ℝ → ℝ) 1 = "--".length :='
    assert "_solution" not in filled
    assert clean("/-- It. -/\nabbrev x_solution : Nat := sorry\n-- 2\n#check x_solution", "filled").strip() == (
        "#check ((2) : Nat)"
    )
    assert clean("def x_solution (n : Nat) : Nat := sorry -- n + 1\n", "filled").endswith(": Nat := n + 1\n")


PIECES = ["--", "/-", "-/", "/--", "\n", '"', " ", "x", "https://a.b/c", "abbrev a_solution : Nat := sorry\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_hiding_changes_no_code_and_no_line_number(text):
    hidden = clean(text, "hidden")
    assert [line.split() for line in code_only(hidden).split("\n")] == [
        line.split() for line in code_only(text).split("\n")
    ]


def test_each_open_conjecture_is_a_problem_without_links_or_what_follows(conjectures):
    odd, cases, both = problems = find_problems([str(conjectures.parent)])
    assert [problem.select for problem in problems] == [
        (f"Pebbles.«7.1».{name}",) for name in ("odd", "odd.variants.cases", "both")
    ]
    assert odd.name == "FormalConjectures/Books/7.1:Pebbles.«7.1».odd"
    assert odd.text.endswith("AMS 5\n]\ntheorem odd : answer(sorry) ↔ heap % 2 = 1 := by\n  sorry\n")
    assert cases.text.endswith("    | _ => let m := n; m = n := by\n  sorry\n")
    assert "@[ category research open\n]\ntheorem odd.variants" in cases.text
    assert both.text.endswith("\n\n\nlemma both : heap = 3 ↔ True := by\n  sorry\n")
    assert "/-- Is it odd? See -/" in both.text
    assert not any(word in both.text for word in ("example.invalid", "formal_proof", "assuming"))


def test_a_list_of_conjectures_takes_away_the_proofs_that_they_have(conjectures):
    three, odd, gone = find_problems([str(conjectures / "Subsets/FC100Solved.lean")])
    assert three.text.endswith("theorem heap_three : heap = 3 := by\n  sorry\n")
    assert odd.file == conjectures / "Books/7.1.lean"
    assert "Pebbles.gone" in gone.fault


def test_a_conjecture_is_chosen_by_name_or_line(conjectures):
    file = conjectures / "Books/7.1.lean"
    by_name, by_line = find_problems([f"{file}:by_cases',16"])
    assert by_name.text.endswith("theorem by_cases' : ∀ n : Nat, n = n := by\n  sorry\n")
    assert by_line.select == ("Pebbles.«7.1».heap_three",)
    for wrong in ("even", "900"):
        with pytest.raises(BadInput, match="does not name one theorem"):
            find_problems([f"{file}:{wrong}"])


def test_files_and_lists_as_windows_saves_them_give_the_same_problems(tmp_path):
    write(tmp_path, {"clean/P.lean": PUTNAM, "clean/sub dir/Q.lean": OPEN, "saved/sub dir/Q.lean": OPEN})
    (tmp_path / "saved/P.lean").write_bytes(PUTNAM.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "saved/list.txt").write_bytes(
        '# Two\r\n\r\n P.lean  # again below\r\n"sub dir"\r\nP.lean'.encode("utf-8-sig")
    )
    plain, saved = (find_problems([str(tmp_path / place)]) for place in ("clean", "saved/list.txt"))
    assert [(p.name, p.text) for p in saved] == [(p.name, p.text) for p in plain]
    assert [problem.name for problem in saved] == ["P", "sub dir/Q"]


def test_a_wrong_path_is_refused_and_a_bad_file_stops_no_other(tmp_path):
    write(tmp_path, {"A.lean": OPEN, "list.txt": "A.lean\nMissing.lean\n", "empty/Done.lean": "def a := 1"})
    (tmp_path / "B.lean").write_bytes(b"\xff")
    good, bad = find_problems([str(tmp_path)])
    assert (good.fault, "not UTF-8" in bad.fault) == ("", True)
    with pytest.raises(BadInput, match=r"list.txt, line 2: .*Missing.lean does not exist"):
        names(tmp_path / "list.txt")
    for line in ("x" * 5000, "a\0b", "~nobody-at-all/A.lean"):
        with pytest.raises(BadInput, match="does not exist"):
            names(write(tmp_path, {"list.txt": line}) / "list.txt")
    with pytest.raises(BadInput, match="nothing to prove"):
        names(tmp_path / "empty")


def test_problems_of_two_projects_get_different_names(tmp_path):
    write(tmp_path, {f"{project}/{name}": OPEN for project in "ab" for name in ("lakefile.toml", "P.lean")})
    assert len(set(names(tmp_path))) == 2
