from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.lean.search.formula import (
    BadFormula,
    guess_statement,
    parse_formula,
    parse_signature,
    split_arrows,
    subtrees,
)
from coprover.lean.search.likeness import resemblance
from coprover.lean.search.loogle import split_filters
from coprover.lean.search.matching import matches
from coprover.lean.search.notation import BINDERS, BRACKETS, INFIX, POSTFIX, PREFIX
from coprover.lean.search.words import atoms, statement_shapes

SYMBOLS = [*INFIX, *PREFIX, *POSTFIX, *BINDERS, *BRACKETS, *BRACKETS.values()]
WORDS = ["x", "xs.map", "Nat.succ", "?a", "_", "1", ".1", ",", "if", "then", "else", "in", "|>.", "]'", "↑", '"', "«"]
soups = st.lists(st.sampled_from([*SYMBOLS, *WORDS * 4, *" " * 60]), max_size=25).map("".join)
trees = st.recursive(
    st.sampled_from([("?a",), ("?b",), ("?c",), ("0",), ("2",)]),
    lambda parts: st.tuples(st.sampled_from(["+", "-", "*", "^", "++", "∧", "≤", "Nat.gcd"]), parts, parts),
    max_leaves=8,
)


def written(tree, variables="abc"):
    head, *parts = tree
    if not parts:
        return variables["abc".index(head[1])] if head[0] == "?" else head
    left, right = (written(part, variables) for part in parts)
    return f"({left} {head} {right})" if head in INFIX else f"({head} {left} {right})"


@given(trees)
def test_a_written_tree_is_read_back(tree):
    assert parse_formula(written(tree)) == tree


@given(trees)
def test_the_names_of_variables_do_not_matter(tree):
    renamed = parse_formula(written(tree, "zxy"))
    assert list(matches(tree, renamed, {}))
    assert resemblance(split_arrows(tree), split_arrows(renamed)) == (1, 1)


@given(soups | st.text(max_size=30))
def test_any_text_gives_a_tree_or_a_refusal(text):
    with suppress(BadFormula):
        assert all(node[0] for node in subtrees(parse_formula(text)))
    typed, printed = guess_statement(text), parse_signature(text)
    assert all(statement_shapes(typed) | statement_shapes(printed))
    assert all(0 <= likeness <= 2 for likeness in resemblance(typed, printed))


@given(st.lists(trees.map(written) | st.sampled_from(['"a,b"', "∀ x, p x", "⟨_, _⟩", "⊢ ∃ x, ∀ y, _"]), min_size=1))
def test_filters_are_split_where_they_were_joined(filters):
    assert list(split_filters(" , ".join(filters))) == filters


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a <= b -> b >= a", "a ≤ b → a ≤ b"),
        ("¬ a = b", "a ≠ b"),
        ("a ∉ s", "¬(a ∈ s)"),
        ("∀ x ∈ s, p x", "∀ x, x ∈ s → p x"),
        ("x²", "x ^ 2"),
        ("a | b", "a ∣ b"),
        ("f <| g x", "f (g x)"),
        ("xs |>.reverse", "xs.reverse"),
        ("xs[i]'h", "xs[i]"),
        ("λ x ↦ x", "fun (x : Nat) => x"),
    ],
)
def test_two_ways_to_write_the_same(one, other):
    assert parse_formula(one) == parse_formula(other)


@pytest.mark.parametrize("text", ["a +", "(a", "a)", "* a", "∀ x", "(" * 500])
def test_a_broken_formula_is_refused(text):
    with pytest.raises(BadFormula):
        parse_formula(text)


def test_a_signature_tells_hypotheses_from_variables():
    statement = parse_signature("{m n : Nat} [Foo m] (h : 0 < n) : m ∣ n → m ≤ n")
    assert statement.conclusion == ("≤", ("?m",), ("?n",))
    assert statement.hypotheses == (("<", ("0",), ("?n",)), ("∣", ("?m",), ("?n",)))


def test_a_name_is_split_into_its_words():
    assert atoms("Int.natAbs_neg'") == (("int",), ("nat", "abs"), ("neg",))
