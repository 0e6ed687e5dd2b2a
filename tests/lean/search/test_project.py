"""A Lake project with a pinned dependency. The toolchain is left out of the index, which keeps it quick."""

import asyncio
import random

import pytest

from coprover.lean.process.process import open_lean
from coprover.lean.project.imports import import_advice
from coprover.lean.project.project import open_project
from coprover.lean.project.sealing import sealed
from coprover.lean.search import grep
from coprover.lean.search.formula import parse_signature
from coprover.lean.search.records import BadQuery
from coprover.lean.text.header import parse_header
from tests.lean.search.libraries import opened
from tests.projects import commit, lake_project, write

pytestmark = pytest.mark.long
OPERATORS = {
    "Prop": [("Prop", "∧ ∨ → ↔"), ("Nat", "= < ≤ ∣")],
    "Nat": [("Nat", "+ - * / % ^ &&& ||| ^^^ <<< >>>")],
    "Bool": [("Bool", "&& || ^^")],
}
VARIABLES = {"Prop": "pq", "Nat": "mn", "Bool": "ab"}


def random_tree(chance, kind, depth):
    if not depth:
        return (f"?{chance.choice(VARIABLES[kind])}",)
    inner, symbols = chance.choice(OPERATORS[kind])
    return (chance.choice(symbols.split()), *(random_tree(chance, inner, chance.randrange(depth)) for _ in "lr"))


def written(tree):
    return f"({written(tree[1])} {tree[0]} {written(tree[2])})" if len(tree) > 1 else tree[0][1:]


_chance = random.Random(0)
TREES = [("Shown", random_tree(_chance, kind, 5)) for kind in [*OPERATORS] * 30]
PRINTED = "opaque Shown {α : Type} : α → Prop\n" + "".join(
    f"axiom printed{n} (p q : Prop) (m n : Nat) (a b : Bool) : Shown {written(tree)}\n"
    for n, (_, tree) in enumerate(TREES)
)
SHAPES = {
    "Shapes.lean": "".join(f"import Shapes.{name}\n" for name in ("Extra", "Generated", "Printed", "Tactic.Tidy")),
    "Shapes/Basic.lean": """\
inductive Shape | dot | box (side : Nat) deriving Repr, DecidableEq

/-- The room that a figure covers. -/
def Shape.area : Shape → Nat | .dot => 0 | .box side => side * side

theorem Shape.area_dot : Shape.dot.area = 0 := by simp [Shape.area]

@[deprecated Shape.area_dot (since := "2020-01-01")] theorem Shape.size_point : Shape.dot.area = 0 := rfl
@[deprecated "gone" (since := "2020-01-01")] theorem Shape.obsolete : True := trivial
private theorem Shape.secret : True := trivial
""",
    "Shapes/Extra.lean": "import Shapes.Basic\ntheorem Shape.area_box (n : Nat) : (Shape.box n).area = n * n := rfl\n",
    "Shapes/Generated.lean": """\
macro "twin " name:ident : command => `(theorem $name : 2 = 2 := rfl)

twin Shape.doubled
""",
    "Shapes/Printed.lean": PRINTED,
    "Shapes/Tactic/Tidy.lean": "import Shapes.Tactic.Tidy.Core\n",
    "Shapes/Tactic/Tidy/Core.lean": 'syntax "tidy" : attr\nmacro "tidy_up " "now"? :\n  tactic => `(tactic| rfl)\n',
    "Shapes/Unbuilt.lean": 'syntax (name := polish) "polish" (" [" term,* "]")? : tactic\ndef Shape.edge := 1\n',
    "Shapes/notes.txt": "marker in a note\n",
}
DEMO = {
    "Demo.lean": "import Demo.Later\nimport Demo.Own\n",
    "Demo/Own.lean": "theorem own_done : 1 = 1 := rfl -- marker\ntheorem own_open : 1 = 2 := sorry\n",
    "Demo/Challenge.lean": "import Shapes.Basic\ntheorem own_goal : Shape.dot.area = 0 := rfl -- marker\n",
    "Demo/Later.lean": "import Demo.Challenge\ntheorem own_later : Shape.dot.area = 0 := own_goal\n",
    "Demo/Draft.lean": "theorem own_draft : True := trivial -- marker\n",
    "Demo/LaterDraft.lean": "import Demo.Later\n-- marker\n",
    "Diary.lean": "-- marker\n",
    "Demo/Twin.lean": "theorem own_done : 2 = 2 := rfl\n",
}
IMPORTS = ["Shapes.Basic"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project's Lean, and the folder of its finished index."""
    folder = tmp_path_factory.mktemp("search")
    write(folder, {"outside/Secret.lean": "-- marker\n"})
    shapes = lake_project(folder / "shapes", SHAPES, library="Shapes", build=False)
    (shapes / "Shapes/Link.lean").symlink_to(folder / "outside/Secret.lean")
    (shapes / "Linked").symlink_to(folder / "outside")
    root = lake_project(folder / "demo", DEMO, requires=[commit(shapes)], build=["Demo", "Demo.Twin", "Shapes"])
    (root / "Demo/Link.lean").symlink_to(folder / "outside/Secret.lean")

    async def index():
        lean = await open_lean(open_project(root / "Demo/Challenge.lean"))
        async with opened(lean, folder=folder / "index", toolchain_modules=()) as library:
            await library.wait_indexed()
        return lean

    return asyncio.run(index()), folder / "index"


@pytest.fixture
async def library(built):
    lean, index = built
    async with opened(lean, folder=index, toolchain_modules=()) as library:
        yield library


async def test_a_hit_in_a_dependency_names_its_import(library):
    results = await library.explore("area of a box", IMPORTS)
    assert results.notices == ()
    hits = {hit.name: (hit.module, hit.imported) for hit in results.hits}
    assert hits["Shape.area_box"] == ("Shapes.Extra", False)
    assert hits["Shape.area"] == ("Shapes.Basic", True)
    assert (await library.explore("Shape.area_box", ["Shapes"])).hits[0].imported


async def test_a_docstring_is_searched(library):
    assert (await library.explore("how much room does a figure cover", IMPORTS)).hits[0].name == "Shape.area"


async def test_generated_private_and_deprecated_declarations_are_hidden(library):
    hits = (await library.loogle('"Shape"', IMPORTS, 100)).hits
    assert {hit.name for hit in hits if hit.kind != "instance"} == {
        "Shape",
        *(f"Shape.{name}" for name in ("dot", "box", "area", "area_dot", "area_box", "doubled")),
    }


async def test_a_deprecation_is_followed(library):
    for search in (library.explore, library.nearest):
        hit = (await search("Shape.size_point", IMPORTS)).hits[0]
        assert (hit.name, hit.replaces) == ("Shape.area_dot", "Shape.size_point")


async def test_the_project_offers_only_what_the_challenge_may_use(library):
    """Both modules that declare `own_done` are read, though Lean cannot import them together."""
    hits = (await library.loogle('"own_"', IMPORTS)).hits
    assert sorted((hit.name, hit.module) for hit in hits) == [("own_done", "Demo.Own"), ("own_done", "Demo.Twin")]


async def test_the_parser_groups_operators_as_lean_prints_them(library):
    hits = (await library.loogle('"printed"', IMPORTS, 100)).hits
    parsed = {hit.name: parse_signature(hit.signature.removeprefix(hit.name)).conclusion for hit in hits}
    assert parsed == {f"printed{n}": tree for n, tree in enumerate(TREES)}


async def test_grep_reads_dependencies_and_the_toolchain(library):
    found = await library.grep("THEOREM Shape.area_box", ["Shapes"], ignore_case=True, path="Ex*.lean", context=1)
    assert found.text.splitlines() == [
        "Shapes/Extra.lean-1-import Shapes.Basic",
        "Shapes/Extra.lean:2:theorem Shape.area_box (n : Nat) : (Shape.box n).area = n * n := rfl",
    ]
    for path in ("Init/Data/Nat", "Nat/Gcd.lean", "Init.Data.Nat.Gcd"):
        assert (await library.grep("^theorem gcd_comm ", path=path)).text.startswith("Init/Data/Nat/Gcd.lean:")


async def test_grep_reads_the_modules_that_do_not_import_the_challenge_and_nothing_else(built, library):
    assert (await library.grep("-- marker$|marker in a note")).text.splitlines() == [
        "Demo/Own.lean:1:theorem own_done : 1 = 1 := rfl -- marker  -- needs `import Demo.Own`",
        "Demo/Draft.lean:1:theorem own_draft : True := trivial -- marker  -- cannot be used: `Demo.Draft` is not built",
    ]
    outside = built[0].project.root.parent / "outside"
    for path in (str(outside), "../../../../outside", "Linked", "Diary", "Demo.Challenge"):
        with pytest.raises(BadQuery, match="No library source"):
            await library.grep("marker", path=path)


async def test_grep_in_a_sealed_project_reads_no_module_that_is_not_imported(built, tmp_path):
    lean = await open_lean(sealed(built[0].project, tmp_path))
    async with opened(lean, folder=tmp_path / "index", toolchain_modules=()) as library:
        assert (await library.grep("-- marker$")).text == ""


async def test_grep_finds_a_generated_declaration(library):
    for pattern in (r"theorem doubled\b", "lemma Shape.doubled"):
        found = await library.grep(pattern, ["Shapes"], path="Shapes")
        assert found.text == "Shapes/Generated.lean:3:/- generated -/ theorem Shape.doubled : 2 = 2"
    assert len((await library.grep("theorem Shape.area_dot", path="Shapes")).text.splitlines()) == 1


async def test_a_tactic_is_traced_to_its_module(library):
    async def traced(word, imports=IMPORTS):
        found = await library.tactic_module(word, imports)
        return found and (found.module, found.built, found.imported, found.advice)

    assert await traced("tidy_up") == ("Shapes.Tactic.Tidy", True, False, "needs `import Shapes.Tactic.Tidy`")
    assert await traced("tidy_up", ["Shapes"]) == ("Shapes.Tactic.Tidy.Core", True, True, "")
    assert await traced("polish") == ("Shapes.Unbuilt", False, False, "cannot be used: `Shapes.Unbuilt` is not built")
    assert await traced("tidy") is None


def test_a_module_needs_a_public_import_of_a_module(built):
    project, header = built[0].project, parse_header("module\n")
    assert import_advice(project, header, "Std.Data.HashMap") == "needs `public import Std.Data.HashMap`"
    assert "is not a `module`" in import_advice(project, header, "Shapes.Extra")


async def test_grep_is_cut_at_its_limit(library):
    found = await library.grep("theorem", context=2)
    assert (len(found.text.splitlines()), found.cut) == (50, True)


async def test_grep_explains_a_bad_or_runaway_pattern(library, monkeypatch):
    with pytest.raises(BadQuery, match="not a regular expression"):
        await library.grep("foo (")
    monkeypatch.setattr(grep, "SECONDS", 1)
    with pytest.raises(BadQuery, match="stopped after 1 s"):
        await library.grep(r"(.*.*)*\0")
