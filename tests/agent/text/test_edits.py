"""Edits as data: matching a quote, merging, and undoing around the person."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from coprover.agent.journal import events
from coprover.agent.journal.folds.told import Told, ToldCheck
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.agent.text.matching import NoUniqueMatch, plan_edit
from coprover.lean.patch.authorship import Authorship
from coprover.lean.server.check import Check
from coprover.lean.text import splices
from coprover.lean.text.diffs import unified_diff
from coprover.lean.text.splices import Conflict, Splice

texts = st.text("ab \n𝔽", max_size=40)
NESTED = """theorem t : True := by
  have h : 1 = 1 := by
    have k : 2 = 2 := by
      sorry
    rfl
  trivial
"""


def edited(text, old, new, **more):
    return splices.apply(text, plan_edit(text, old, new, **more))


def working(text):
    return WorkingText(text=text, authorship=Authorship(own=text))


@given(texts, texts)
def test_an_edit_between_two_texts_leads_there_and_back(old, new):
    edit = [splices.narrowed(old, splice) for splice in splices.between(old, new)]
    assert splices.apply(old, edit) == new
    assert splices.apply(new, splices.invert(old, edit)) == old


@given(texts, texts, st.integers(0, 3))
def test_a_diff_applied_to_the_old_text_gives_the_new(old, new, context):
    before, after, done = old.split("\n"), [], 0
    for row in filter(None, unified_diff(old, new, context).split("\n")):
        if place := re.fullmatch(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@", row):
            start = int(place[1]) - (place[2] != "0")
            after, done = after + before[done:start], start
            assert len(after) == int(place[3]) - (place[4] != "0")
            continue
        assert row[0] == "+" or before[done] == row[1:]
        after, done = after + [row[1:]] * (row[0] != "-"), done + (row[0] != "+")
    assert "\n".join(after + before[done:]) == new


def test_a_diff_keeps_a_line_that_both_texts_have():
    assert unified_diff("a\nb\nc", "b\nx\ny\nz").split("\n")[1:] == ["-a", " b", "-c", "+x", "+y", "+z"]


@given(texts, texts)
def test_merging_with_no_change_or_the_same_change_gives_that_change(base, new):
    assert splices.merge(base, base, new) == splices.merge(base, new, base) == splices.merge(base, new, new) == new


@given(st.lists(st.sampled_from(["kept", "ours", "theirs"]), max_size=12), st.sampled_from(["", "new\nlines\n"]))
def test_changes_to_different_lines_are_both_kept(owners, replacement):
    def version(*sides):
        lines = [
            replacement.replace("\n", f" {n}\n") if who in sides else f"line {n}\n" for n, who in enumerate(owners)
        ]
        return "".join(f"{line}between {n}\n" for n, line in enumerate(lines))

    assert splices.merge(version(), version("ours"), version("theirs")) == version("ours", "theirs")


def test_lines_added_below_a_last_line_without_an_end_are_no_conflict():
    assert splices.merge("a\nb", "a\nb\n\nc\n", "a\nB") == "a\nB\n\nc\n"
    assert splices.merge("a\nb", "A\nb", "a\nB") == "A\nB"


@pytest.mark.parametrize(("ours", "theirs"), [("a\nX\n", "a\nY\n"), ("a\n", "a\nY\n"), ("a\nX\nb\n", "a\nY\nb\n")])
def test_changes_to_one_line_conflict(ours, theirs):
    with pytest.raises(Conflict):
        splices.merge("a\nb\n", ours, theirs)


@given(st.lists(st.tuples(st.sampled_from(["agent", "person", "undo"]), st.integers(0, 60), st.integers(0, 3))))
def test_the_agents_undo_never_takes_back_what_the_person_typed(moves):
    file, typed = working("." * 20), set()
    for version, (move, place, length) in enumerate(moves, 1):
        start = place % (len(file.text) + 1)
        splice = Splice(start, min(start + length, len(file.text)), chr(0x4E00 + version))
        if move != "undo":
            typed = typed - set(file.text[splice.start : splice.stop]) | ({splice.text} if move == "person" else set())
            file.apply(events.Edited(version=version, author=move, splices=(splice,)))
        elif file.undo:
            file.apply(events.Edited(version=version, author="agent", splices=file.undo[-1].splices, undoes=True))
        assert typed <= set(file.text)


@given(texts, st.data())
def test_a_unique_exact_quote_is_replaced_as_written(text, data):
    start = data.draw(st.integers(0, len(text)))
    old = text[start : start + 12].lstrip(" ")
    assume(old.strip() and text.count(old) == 1)
    assert edited(text, old, "X\n Y") == text.replace(old, "X\n Y")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("have k : 2 = 2 := by\n  sorry", "have k : 2 = 2 := by\n  skip\n  rfl"),
        ("  have k : 2 = 2 := by\n    sorry", "  have k : 2 = 2 := by\n    skip\n    rfl"),
        (
            "        have k : 2 = 2 := by\n          sorry\n",
            "        have k : 2 = 2 := by\n          skip\n          rfl\n",
        ),
        ("have k : 2 = 2 := by\r\n      sorry", "have k : 2 = 2 := by\r\n      skip\r\n      rfl"),
        ("have  k : 2 = 2 := by  \n\tsorry", "have k : 2 = 2 := by\n\tskip\n\trfl"),
        ("  sorry", "  skip\n  rfl"),
        ("\n\n  sorry\n\n", "\n\n  skip\n  rfl\n\n"),
    ],
)
def test_a_nested_proof_keeps_its_shape_whatever_the_quotes_white_space(old, new):
    assert edited(NESTED, old, new) == NESTED.replace("sorry", "skip\n      rfl")


@pytest.mark.parametrize("margin", ["  ", "    "])
def test_a_proof_is_not_flattened_whether_or_not_it_shares_the_quotes_mistake(margin):
    new = f"theorem t : True := by\n{margin}have : True := by\n{margin}  trivial\n{margin}trivial"
    expected = "theorem t : True := by\n  have : True := by\n    trivial\n  trivial\n"
    assert edited("theorem t : True := by\n  sorry\n", "theorem t : True := by\n    sorry", new) == expected


def test_several_matches_need_replace_all():
    with pytest.raises(NoUniqueMatch, match=r"occurs 2 times \(lines 2, 3\)"):
        edited(NESTED, "have", "let")
    assert edited(NESTED, "have", "let", replace_all=True) == NESTED.replace("have", "let")


def test_a_quote_that_is_not_there_gets_the_nearest_text():
    with pytest.raises(NoUniqueMatch, match="3\t    have k : 2 = 2 := by"):
        edited(NESTED, "have k : 2 = 3 := by\n  sorry", "")


LINES = "".join(f"line {number}\n" for number in range(6))


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(["agent", "person", "undo", "revert"]), st.integers(0, 99), texts)))
def test_edits_undos_and_reverts_by_both_sides_keep_the_file_whole_and_the_authors_apart(moves):
    file, told, history, saves = working(LINES), Told(last=ToldCheck(check=Check())), [LINES], []
    for version, (move, place, new) in enumerate(moves, 1):
        before, start = file.text, place % (len(file.text) + 1)
        edit = [Splice(start, min(start + place % 7, len(before)), new)]
        if move == "undo" and not file.undo:
            continue
        if move == "undo":
            edit = file.undo[-1].splices
        elif move == "revert":
            earlier = history[-1 - place % min(len(history), 3)]
            edit = [splices.narrowed(before, splice) for splice in splices.between(before, earlier)]
        ends = [0, *(end for splice in edit for end in splice[:2]), len(before)]
        assert ends == sorted(ends)
        author = "agent" if move in ("agent", "undo") else "person"
        file.apply(event := events.Edited(version=version, author=author, splices=edit, undoes=move == "undo"))
        told.apply(event, before, file)
        history.append(file.text)
        if author == "person":
            saves.append((before, file.text))
    assert {old for old, _ in told.edits} <= {old for old, _ in saves}
    assert {new for _, new in told.edits} <= {new for _, new in saves}
    assert sum(len(new) - len(old) for old, new in told.edits) == sum(len(new) - len(old) for old, new in saves)
    while file.undo and not saves:
        file.apply(events.Edited(version=0, author="agent", splices=file.undo[-1].splices, undoes=True))
    assert saves or file.text == LINES
