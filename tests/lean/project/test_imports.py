import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.lean.project.imports import ImportStamp, bad_import
from coprover.lean.project.modules import module_name, name_parts
from coprover.lean.project.project import open_project
from coprover.lean.text.header import parse_header
from tests.projects import CHALLENGE, DEMO, commit, git, lake, lake_project, tiny_mathlib, write

FILES = {
    **DEMO,
    "Demo/Basic.lean": "import Demo.Deep\n" + DEMO["Demo/Basic.lean"],
    "Demo/Deep.lean": "import Mathlib\n",
    "Demo/Later.lean": "import Demo.Challenge\n",
    "Demo/Last.lean": "import Demo.Later\n",
    "Demo/Unbuilt.lean": "",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("imports")
    root = lake_project(top / "demo", FILES, requires=[commit(tiny_mathlib(top))], build=["Demo", "Demo.Last"])
    return open_project(root / "Demo/Challenge.lean")


@pytest.fixture
def project(built, tmp_path):
    return open_project(shutil.copytree(built.root, tmp_path / "demo") / "Demo/Challenge.lean")


@pytest.mark.parametrize("name", ["Demo", "Demo.«Basic»", "Mathlib.Triple", "Lean", "Std.Data.HashMap", "Lake"])
@pytest.mark.long
async def test_good_imports(built, name):
    assert await bad_import(built, parse_header(f"import {name}")) is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Mathlib.Tripel", "no module `Mathlib.Tripel`. The nearest names: `Mathlib.Triple`"),
        ("std.data.hashmap", "nearest names: `Std.Data.HashMap`"),
        ("Demo.Unbuilt", "`Demo.Unbuilt` is not built"),
        ("Demo.Challenge", "is this file's own module"),
        ("Demo.«Challenge»", "is this file's own module"),
        ("Demo.Last", "imports this file's own module"),
        ("Demo.«../Demo/Challenge»", "no module"),
        ("«\0»", "no module"),
        pytest.param("A" * 5000, "no module", id="long"),
    ],
)
@pytest.mark.long
async def test_bad_imports(built, name, message):
    assert message in await bad_import(built, parse_header(f"import Demo.Basic\nimport {name}"))


async def test_the_files_own_module_is_never_suggested(built):
    assert "`Demo.Challenge`" not in await bad_import(built, parse_header("import Demo.Challenges"))


async def test_a_module_built_against_older_imports_is_bad(project):
    header = parse_header("import Demo")
    (project.root / "Demo.lean").touch()
    assert await bad_import(project, header) is None
    write(project.root, {"Demo/Basic.lean": "def double (n : Nat) := 7\n"})
    lake(project.root, "build", "Demo.Basic")
    assert "`Demo` is out of date" in await bad_import(project, header)
    lake(project.root, "build", "Demo")
    assert await bad_import(project, header) is None


async def test_a_module_whose_source_no_longer_tells_how_it_was_built_is_bad(project):
    write(project.root, {"Demo/Later.lean": ""})
    assert "out of date" in await bad_import(project, parse_header("import Demo.Last"))
    (project.root / "Demo/Last.lean").unlink()
    assert "out of date" in await bad_import(project, parse_header("import Demo.Last"))


async def test_a_module_left_over_from_a_dependencys_last_revision_is_bad(project):
    header, mathlib = parse_header("import Mathlib.Triple"), project.dependencies[0]
    mathlib.head.touch()
    assert await bad_import(project, header) is None
    write(mathlib.folder, {"Mathlib/Triple.lean": ""})
    mathlib.head.touch()
    assert "out of date" in await bad_import(project, header)


def test_a_lone_file_may_share_a_name_with_a_library(tmp_path):
    assert open_project(write(tmp_path, {"Std.lean": "import Std\n"}) / "Std.lean").imports == ("Std",)


async def test_a_stamp_sees_sources_and_builds_through_other_modules(project):
    stamp, deep = await ImportStamp.of(project, CHALLENGE), project.root / "Demo/Deep.lean"
    write(project.root, {"Demo/Deep.lean": FILES["Demo/Deep.lean"], "Demo/Later.lean": "", "Demo/Challenge.lean": ""})
    assert await stamp.changed() == []
    deep.write_text("import Mathlib\ndef added := 1\n")
    assert await stamp.changed() == ["Demo.Deep"]
    lake(project.root, "build", "Demo.Deep")
    deep.write_text(FILES["Demo/Deep.lean"])
    assert await stamp.changed() == ["Demo.Deep"]
    project.find("Demo.Basic").source.unlink()
    assert await stamp.changed() == ["Demo.Basic", "Demo.Deep"]


async def test_a_stamp_sees_a_pinned_dependency_move(project):
    stamp = await ImportStamp.of(project, CHALLENGE)
    git(project.dependencies[0].folder, "checkout", "--quiet", "-b", "other")
    assert await stamp.changed() == ["Mathlib"]


@given(st.lists(st.text(st.characters(exclude_characters="»"), min_size=1), min_size=1, max_size=4))
def test_any_path_has_a_module_name_that_reads_back(parts):
    assert name_parts(module_name(parts)) == parts
    assert parse_header(f"import {module_name(parts)}").imports == (module_name(parts),)
