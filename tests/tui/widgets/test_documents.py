"""The editor's documents."""

from hypothesis import given
from hypothesis import strategies as st
from textual.widgets.text_area import Document, WrappedDocument

from coprover.tui.render.highlight import code_lines
from coprover.tui.widgets.documents import LongDocument, LongWrapping
from coprover.tui.widgets.text_box import from_buffer, to_buffer
from tests.tui import recorded
from tests.tui.cockpit import watching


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
