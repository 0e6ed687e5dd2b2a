import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.tui.render.markdown import markdown_lines
from coprover.tui.render.text import line, plain, wrapped

TABLE = "| Lemma | State |\n|---|---|\n| `step` | proved |"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("## Tried\n- `omega`\n  * **twice**\n\n3. *next*", "Tried\n• omega\n  • twice\n\n3. next"),
        ("So:\n```lean\nsimp [*] at *\n```", "So:\n  simp [*] at *"),
        (TABLE, "Lemma  State \nstep   proved"),
    ],
)
def test_blocks_and_spans_are_laid_out(source, shown):
    assert plain(markdown_lines(source)) == shown


def test_a_table_that_is_too_wide_becomes_a_list():
    assert plain(markdown_lines(TABLE, width=10)) == "• Lemma: step\n  State: proved"


def test_the_further_lines_of_an_item_hang_under_its_text():
    assert [row.plain for row in wrapped(line("12. one two"), 8)] == ["12. one ", "    two"]


@pytest.mark.parametrize(
    "source",
    [
        "[a](https://example.org) ![b](c.png) <https://example.org> <b>x</b> &lt; &#27; \\* [@click=quit]y[/]",
        "[a]: https://example.org",
        "<script>\nx\n</script>",
        "a*b*c, x**2 + y**2, _ * (_ + _), h_1 and h_2, $x$",
        "n : Nat\n⊢ n\n> 0\n+ 1",
        "| a | b |\n|---|---|\n| |x| | y |",
    ],
)
def test_links_html_and_mathematics_stay_as_typed(source):
    rows = markdown_lines(source)
    assert plain(rows) == source
    assert all(isinstance(span.style, str) for row in rows for span in row.spans)


@given(st.lists(st.sampled_from([*"xx\n\n\r\t `*#|-\x1b\0", "- ", "1. ", "**", "    ", "|-|"])).map("".join))
def test_no_word_is_lost_and_no_control_is_kept(source):
    rows = markdown_lines(source)
    assert plain(rows).count("x") == source.count("x")
    assert all(row.plain.isprintable() for row in rows)
