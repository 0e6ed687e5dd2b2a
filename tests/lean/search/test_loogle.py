import pytest

from coprover.lean.search.records import BadQuery
from tests.lean.search.libraries import may_index_the_toolchain, names

pytestmark = may_index_the_toolchain


@pytest.mark.parametrize(
    ("query", "found", "not_found"),
    [
        ("List.reverse, List.length", "List.length_reverse", "List.reverse_reverse"),
        ("HAdd.hAdd, Nat.gcd", "Nat.gcd_add_self_right", "Nat.gcd_comm"),
        ('"GCD_COMM"', "Nat.gcd_comm", "Nat.add_comm"),
        ('Nat.gcd, "dvd"', "Nat.dvd_gcd", "Nat.gcd_comm"),
        ("?a * ?b = ?b * ?a", "Nat.mul_comm", "Nat.mul_assoc"),
        ("?a = ?a", "Eq.refl", "Bool.or_assoc"),
        ("List.replicate (_ + _) _", "List.replicate_succ", "List.replicate_zero"),
        ("List.length (_ ++ _)", "List.length_append", "String.length_append"),
        ("(_ ++ _).length", "String.length_append", "List.length_reverse"),
        ("(?a -> ?b) -> List ?a -> List ?b", "List.map", "List.filter"),
        ('_ ∣ _, "le_of_dvd"', "Nat.le_of_dvd", "Nat.dvd_refl"),
        ('⊢ _ ∣ _, "of_dvd"', "Nat.dvd_mul_left_of_dvd", "Nat.le_of_dvd"),
        ("|- ?a < ?b → ?a ≤ ?b", "Nat.le_of_lt", "Nat.le_of_lt_succ"),
        ("⊢ ?b ≤ ?c → ?a < ?b → ?a < ?c", "Nat.lt_of_lt_of_le", "Nat.lt_of_le_of_lt"),
    ],
)
def test_each_form(searcher, query, found, not_found):
    hits = names(searcher.loogle(query, [], 100))
    assert found in hits
    assert not_found not in hits


def test_a_constant_alone_comes_first(searcher):
    assert names(searcher.loogle("Nat.add_comm", [], 6))[0] == "Nat.add_comm"


def test_a_cut_answer_says_so(searcher):
    assert searcher.loogle("List.map", [], 6).total > 6
    assert "More may match" in searcher.loogle("⊢ _ = _", [], 6).notices[0]
    nothing = searcher.loogle("⊢ ?a < ?a", [], 6)
    assert (nothing.hits, nothing.total, nothing.notices) == ((), 0, ())


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("Nat.gdc", "Did you mean `Nat.gcd`"),
        ("gcd", 'use quotes: `"gcd"`'),
        ("Nat.lt.base", "is deprecated. Did you mean `Nat.lt_add_one`"),
        ("_ +", "a term is missing"),
        ('"add', "open quote"),
        ("List.map,", "is empty"),
        ('"add" "comm"', "lacks a comma"),
    ],
)
def test_a_mistake_is_explained(searcher, query, advice):
    with pytest.raises(BadQuery, match=advice):
        searcher.loogle(query, [], 6)
