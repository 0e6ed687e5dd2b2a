from hypothesis import given
from hypothesis import strategies as st

from coprover.lean.text.splices import merge_what_fits

BASE = [f"line {n} a b\n" for n in range(6)]


def changes(mark):
    """For some lines: a line is added above, or the first or last word is changed."""
    return st.dictionaries(st.integers(0, 5), st.sampled_from(["above", "a", "b"])).map(lambda made: (mark, made))


def changed(*sides):
    rows = []
    for number, row in enumerate(BASE):
        for mark, made in sides:
            if made.get(number) == "above":
                rows.append(f"{mark} {number}\n")
        for mark, made in reversed(sides):
            if (word := made.get(number)) in ("a", "b"):
                row = row.replace(f" {word}", f" {mark}")
        rows.append(row)
    return "".join(rows)


@given(changes("OURS"), changes("THEIRS"))
def test_nothing_of_ours_is_lost_and_theirs_only_where_it_is_said(ours, theirs):
    merged, fits = merge_what_fits("".join(BASE), changed(ours), changed(theirs))
    assert merged.count("OURS") == len(ours[1])
    assert fits == (merged.count("THEIRS") == len(theirs[1]))
    assert [row.split()[1] for row in merged.splitlines() if row.startswith("line")] == list("012345")


def test_their_line_stays_above_its_own_and_words_of_one_line_are_merged():
    ours, theirs = ("OURS", {1: "above", 4: "a"}), ("THEIRS", {1: "above", 4: "b"})
    assert merge_what_fits("".join(BASE), changed(ours), changed(theirs)) == (changed(ours, theirs), True)
