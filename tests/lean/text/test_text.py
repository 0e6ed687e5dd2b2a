"""What is read from a text without Lean: positions, comments, the header and declarations."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.lean.errors import BadInput
from coprover.lean.server.early_cut import find_reach
from coprover.lean.server.scratch import in_context
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import changed_span, from_lsp, offset_at, position_at, to_lsp
from coprover.lean.text.scanner import body_start, declarations, sorry_offsets
from coprover.lean.text.source import MAX_FILE_BYTES, read_source

awkward = st.text("ab \n𝔽é\u2028\f→", max_size=30)
fragments = st.lists(
    st.sampled_from(["theorem a", " := ", "sorry", "\n", "/-", "-/", "--", '"', "«", "»", "'", "r#", "\\", "end", " "]),
    max_size=25,
).map("".join)


@given(awkward, st.data())
def test_a_position_survives_every_conversion(text, data):
    offset = data.draw(st.integers(0, len(text)))
    position = position_at(text, offset)
    units = len(text[:offset].rpartition("\n")[2].encode("utf-16-le")) // 2
    assert offset_at(text, position) == offset
    assert to_lsp(text, position) == {"line": text.count("\n", 0, offset), "character": units}
    assert from_lsp(text, to_lsp(text, position)) == position


@given(awkward, awkward)
def test_the_changed_span_is_all_that_differs(old, new):
    start, old_stop, new_stop = changed_span(old, new)
    assert start <= min(old_stop, new_stop)
    assert old[:start] + new[start:new_stop] + old[old_stop:] == new


@given(fragments)
def test_any_text_is_scanned_at_its_own_offsets(text):
    assert len(code_only(text)) == len(text)
    assert all(text.startswith("sorry", offset) for offset in sorry_offsets(text))
    assert all(0 <= found.start < found.keyword_end <= found.stop <= len(text) for found in declarations(text))
    assert 0 <= parse_header(text).end <= len(text)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("by sorry", 1),
        ("⟨sorry, by admit⟩", 2),
        ("-- sorry\n/- sorry /- nested -/ sorry -/ /-- sorry -/", 0),
        ('"sorry \\" sorry" r"sorry\\" sorry', 1),
        ('r#"a "sorry" b"# «sorry» not_sorry sorry_count h.sorry', 0),
        ("f '\"' sorry h' 'a' sorry", 2),
        ('"--" sorry "/-" sorry', 2),
    ],
)
def test_only_a_sorry_in_code_counts(text, count):
    assert len(sorry_offsets(text)) == count


def test_declarations_have_their_full_names():
    text = """namespace A.B
section S
@[simp] private theorem one : True := trivial
/- theorem hidden : True := trivial -/
end S
noncomputable def «two words» := 1
instance (priority := low) named : Inhabited Nat := ⟨0⟩
instance : Inhabited Nat := ⟨0⟩
example : True := trivial
theorem _root_.top : True := trivial
end B
  class inductive C.{u} : Type u
end A
abbrev last := 1"""
    names = ["A.B.one", "A.B.«two words»", "A.B.named", "", "", "top", "A.C", "last"]
    assert [found.name for found in declarations(text)] == names


def test_the_statement_ends_at_its_own_assignment():
    text = "theorem a (n : Nat := 1) : let m := n; m = n := by rfl"
    assert text[body_start(text, declarations(text)[0]) :] == " by rfl"


REACH = """def d := "five"
theorem a : 1 = 1 := by simp

@[simp] theorem b : 2 = 2 := by omega
theorem c : 1 = 1 := a
mutual
theorem m : 4 = 4 := by grind
theorem n : 5 = 5 := rfl
end
theorem z : 3 = 3 := by decide
"""


@pytest.mark.parametrize(
    ("old", "new", "first_unchecked"),
    [
        ("by simp", "by\n  skip\n  simp", "b"),
        ("by omega", "by rfl", "c"),
        ("by simp", "by simp\ntheorem new : True := trivial", "b"),
        ('"five"', '"five"\n\n/-- New. -/\nlemma new : True := trivial', "a"),
        ("a : 1 = 1", "a : 2 = 2", "z"),
        ("theorem a", "theorem renamed", "z"),
        ("by grind", "by rfl", "z"),
        ("2 = 2", "3 = 3", None),
        ("theorem a", "@[simp] theorem a", None),
        ("by simp", "by simp /-", None),
        ("by simp", "by simp\nopen Nat", None),
        ("five", "vijf", None),
        ("by decide", "by rfl", None),
    ],
)
def test_an_edit_reaches_as_far_as_what_it_can_affect(old, new, first_unchecked):
    edited = REACH.replace(old, new)
    reach = find_reach(REACH, edited)
    assert (reach and next(iter(edited[reach.cut :].split()), None)) == first_unchecked


def test_the_header_is_read_past_comments():
    header = parse_header(
        text := "/- licence -/\nmodule\n-- a\npublic meta import all A.«b c» import /- d -/ D\n/-! import E -/"
    )
    assert (header.imports, header.is_module, text[header.end :]) == (("A.«b c»", "D"), True, "\n/-! import E -/")


@pytest.mark.parametrize(("line", "kept"), [(1, 2), (2, 2), (3, 2), (4, 2), (5, 2), (6, 6), (99, 6)])
def test_scratch_code_goes_between_declarations(line, kept):
    lines = ["import Std", "def a := 1", "set_option maxRecDepth 9 in", "/-- b -/", "def b :=", "  2"]
    context = in_context("\n".join(lines), "#eval 1", after_line=line).context
    assert context.split("\n")[:-1] == lines[: 1 if line == 1 else kept]


def test_a_file_is_written_back_as_it_was_saved(tmp_path):
    (tmp_path / "A.lean").write_bytes(saved := "\ufeffdef a := 1\r\n-- é\r\n".encode())
    source = read_source(tmp_path / "A.lean")
    assert source.text == "def a := 1\n-- é\n"
    assert source.saved_with(source.text).encode() == saved


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"ok\n\xe9", r"not UTF-8 \(line 2\)"), (b"-" * (MAX_FILE_BYTES + 1), "limit")],
    ids=["latin", "large"],
)
def test_a_file_that_cannot_be_lean_is_refused(tmp_path, data, cause):
    (tmp_path / "A.lean").write_bytes(data)
    with pytest.raises(BadInput, match=cause):
        read_source(tmp_path / "A.lean")
