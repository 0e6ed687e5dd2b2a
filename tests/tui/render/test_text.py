"""Wrapping and colouring."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.tui.render.highlight import code_lines, goal_lines, lean_lines
from coprover.tui.render.rows import new_part
from coprover.tui.render.text import line, plain, wrapped

WORDS = st.text("ab ⊢証𝔸-", max_size=80)


@given(WORDS, st.integers(4, 30))
def test_wrapping_keeps_every_word_within_the_width(text, width):
    rows = wrapped(line(text), width)
    assert all(line(row.plain.rstrip()).cell_len <= width for row in rows)
    assert "".join(plain(rows).split()) == "".join(text.split())
    assert wrapped(line(text), width, last=3)[-2:] == rows[-2:]


@given(st.text('a"\n/-«»'))
def test_code_lines_up_with_its_source(source):
    assert list(map(len, code_lines(source))) == list(map(len, source.split("\n")))


def test_a_sorry_in_a_comment_or_string_is_not_marked():
    rows = lean_lines('/- sorry\nsorry -/ "sorry"\nsorry')
    assert [[span.style for span in row.spans].count("sorry") for row in rows] == [0, 0, 1]


def test_a_goal_marks_what_changed_and_not_what_was_regrouped():
    rows = goal_lines("case zero\np : Nat\nh : p > 0\n⊢ f 0 p", before="n p : Nat\n⊢ f n p")
    assert plain(rows) == "  case zero\n  p : Nat\n+ h : p > 0\n+ ⊢ f 0 p\n- n : Nat"
    assert plain(goal_lines("h : P\nh : Q\n⊢ R")) == "  h : P\n  h : Q\n  ⊢ R"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("theorem a : P := by\n  simp [f]", "theorem a : P := by\n  simp [f, g]", "  simp [f, g]"),
        ("theorem a : P := by sorry", "theorem a : P := by omega", "omega"),
        ("intro h\n  skip", "intro h", "removes \n  skip"),
    ],
)
def test_an_edit_is_summed_up_by_what_it_wrote(old, new, shown):
    assert new_part(old, new) == shown
