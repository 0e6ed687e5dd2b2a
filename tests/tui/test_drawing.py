"""Wrapping, colouring and the editor's documents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual.widgets.text_area import Document, WrappedDocument

from coprover.tui.highlight import code_lines, goal_lines, lean_lines
from coprover.tui.rows import new_part
from coprover.tui.text import line, plain, wrapped
from coprover.tui.widgets.documents import LongDocument, LongWrapping
from coprover.tui.widgets.text_box import from_buffer, to_buffer
from tests.tui import recorded
from tests.tui.cockpit import watching

WORDS = st.text("ab ⊢証𝔸-", max_size=80)


@given(WORDS, st.integers(4, 30))
def test_wrapping_keeps_every_word_within_the_width(text, width):
    rows = wrapped(line(text), width)
    assert all(line(row.plain.rstrip()).cell_len <= width for row in rows)
    assert "".join(plain(rows).split()) == "".join(text.split())
    assert wrapped(line(text), width, last=3)[-2:] == rows[-2:]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.text('ab \n証/-"', max_size=30))), st.integers(0, 12))
def test_a_long_document_agrees_with_textuals_own(edits, width):
    document = LongDocument()
    wrapping = LongWrapping(document, 2)
    wrapping.wrap(width)
    for *ends, text in edits:
        start, end = sorted(document.get_location_from_index(int(share * len(document.text))) for share in ends)
        wrapping.wrap_range(start, end, document.replace_range(start, end, text).end_location)
        assert list(map(document.code_line, range(document.line_count))) == code_lines(document.text)
    fresh = Document("\n".join(document.lines))
    assert (document.text, document.get_size(2)) == (fresh.text, fresh.get_size(2))
    assert wrapping.height == WrappedDocument(fresh, width).height


async def test_the_file_is_drawn_anew_when_its_wrapping_changes(tmp_path):
    async with watching(recorded.under_way(tmp_path).look().run) as screen:
        for width in (90, 120, 104):
            await screen.pilot.resize_terminal(width, 40)
            await screen.until(lambda: screen.pane("file").count(" by ") == 2)  # The other is "last edit by".


@given(st.text("a\n\r\f\u2028\x85"))
def test_only_a_line_feed_ends_a_line_in_the_editor(text):
    document = Document(to_buffer(text))
    assert document.line_count == text.count("\n") + 1
    assert from_buffer(document.text) == text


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
