import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.search import TOP, load
from coprover.lean.search.records import BadQuery
from tests.lean.search.libraries import may_index_the_toolchain, names, opened
from tests.lean.search.test_formula import soups

pytestmark = may_index_the_toolchain


def test_most_queries_that_were_not_tuned_on_are_answered(searcher):
    cases = load("sampled")
    right = [case for case in cases if set(case["answers"]) & set(names(searcher.explore(case["query"], [], TOP)))]
    assert len(right) >= 0.7 * len(cases)


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("reversing a list keeps its length", "List.length_reverse"),
        ("the output of merge sort is in order", "List.pairwise_mergeSort"),
        ("integer multiplication associative", "Int.mul_assoc"),
        ("x * (y + z) = x * y + x * z", "Nat.mul_add"),
        ("n <= m -> n < m + 1", "Nat.lt_add_one_of_le"),
        ("(a b : Nat) : a * b = b * a", "Nat.mul_comm"),
        ("theorem mine (a b : Int) (h : a < b) :\n    a ≠ b := by\n  sorry", "Int.ne_of_lt"),
        ("case left\na b : Int\nh : a < b\n⊢ a ≤ b", "Int.le_of_lt"),
        (r"$a \mid b \to b \mid c \to a \mid c$", "Nat.dvd_trans"),
        ("`Nat.add_comm`", "Nat.add_comm"),
        ("Nat.add_com", "Nat.add_comm"),
        ("list.lenght_append", "List.length_append"),
    ],
)
def test_each_kind_of_query(searcher, query, name):
    assert name in names(searcher.explore(query, [], 2))


def test_a_type_in_the_query_chooses_the_namespace(searcher):
    for kind, namespace in (("ℤ", "Int"), ("Nat", "Nat")):
        assert names(searcher.explore(f"∀ a b : {kind}, a * b = b * a", [], 1)) == [f"{namespace}.mul_comm"]


def test_a_hit_has_its_signature_and_the_import_that_it_needs(searcher):
    (hit,) = searcher.explore("Std.HashMap.size_insert", [], 1).hits
    assert (hit.module, hit.kind, hit.imported) == ("Std.Data.HashMap.Lemmas", "theorem", False)
    assert searcher.explore(hit.name, [hit.module], 1).hits[0].imported
    (hit,) = searcher.explore("Nat.add_comm", [], 1).hits
    assert (hit.signature, hit.imported) == ("Nat.add_comm (n m : Nat) : n + m = m + n", True)


def test_an_unknown_name_gets_near_names_only(searcher):
    assert names(searcher.nearest("List.lenght_append", [], 3))[0] == "List.length_append"
    assert names(searcher.nearest("mul_comm", [], 3))[:2] == ["Nat.mul_comm", "Int.mul_comm"]
    for local in ("h", "hxy", "ih₁", "n", "foo", "my_own_helper", ""):
        assert names(searcher.nearest(local, [], 3)) == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("nat.add_comm", ["Nat.add_comm"]),
        ("List.reverse_length", ["List.length_reverse"]),
        ("Array.length_push", ["Array.size_push"]),
        ("Nat.dvd_antisymmetric", ["Nat.dvd_antisymm"]),
        ("int.nat_abs_mul", ["Int.natAbs_mul"]),
        ("Nat.sum_of_squares", []),
        ("List.length_pos_of_sum_odd", []),
        ("Option.add_comm", []),
    ],
)
def test_only_close_names_are_offered(searcher, wrong, right):
    assert names(searcher.nearest(wrong, [], 3)) == right


def test_the_files_own_names_come_first_if_they_are_close(searcher):
    own = ["sum_formula", "add_com"]
    assert names(searcher.nearest("Nat.add_com", [], 3, own=own)) == ["add_com", "Nat.add_comm"]
    assert names(searcher.nearest("sum_formla", [], 3, own=own)) == ["sum_formula"]
    assert names(searcher.nearest("sum_formula", [], 3, own=own)) == []


def test_an_open_namespace_decides_what_a_name_means(searcher):
    for namespace in ("Int", "BitVec"):
        assert names(searcher.nearest("mul_com", [], 3, [namespace])) == [f"{namespace}.mul_comm"]
        assert names(searcher.explore("mul_comm", [], 1, [namespace])) == [f"{namespace}.mul_comm"]
        assert names(searcher.loogle("mul_comm", [], 1, [namespace])) == [f"{namespace}.mul_comm"]
    for namespace in ("List", "Array"):
        found = searcher.loogle("range (_ + _)", [], 6, [namespace]).hits
        assert found
        assert all(f"{namespace}.range" in hit.signature for hit in found)


@settings(max_examples=60)
@given(soups | st.text(max_size=30))
def test_any_query_gets_hits_or_a_refusal(searcher, query):
    for search in (searcher.explore, searcher.nearest, searcher.loogle):
        try:
            found = names(search(query, [], 3))
        except BadQuery:
            assert search == searcher.loogle
        else:
            assert len(set(found)) == len(found) <= 3


@pytest.mark.parametrize(
    ("query", "limit", "cause"),
    [(" ", 6, "empty"), ("a" * 1001, 6, "1,000 characters"), ("sum \udcff", 6, "Unicode"), ("sum", 101, "1 to 100")],
)
async def test_bad_queries_are_refused(toolchain, query, limit, cause):
    async with opened(toolchain) as library:
        for search in (library.explore, library.loogle):
            with pytest.raises(BadQuery, match=cause):
                await search(query, [], limit)
