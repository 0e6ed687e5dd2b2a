"""Search as a person and a model meet it."""

import json

import pytest

from coprover.agent.settings.settings import Settings
from coprover.agent.workspace.sandbox import open_library
from coprover.lean.project.toolchain import cache_folder
from tests.lean.search.libraries import may_index_the_toolchain
from tests.lean.search.services import serving
from tests.projects import write
from tests.runs import DOUBLE, coprover, edit, engine, submit
from tests.scripted import ScriptedServer, call

pytestmark = [may_index_the_toolchain, pytest.mark.usefixtures("toolchain")]


def test_json_is_a_list_of_hits(tmp_path):
    done = coprover("search", "reversing", "a", "list", "twice", "--json", cwd=tmp_path)
    hits = json.loads(done.stdout)
    assert (done.returncode, done.stderr, len(hits)) == (0, "", 6)
    assert hits[0]["name"] == "List.reverse_reverse"


@pytest.mark.long
def test_an_exact_name_does_not_wait_for_the_index(tmp_path):
    (cache := tmp_path / "cache/coprover").mkdir(parents=True)
    (cache / "tools").symlink_to(cache_folder() / "tools")
    done = coprover("search", "Nat.gcd_comm", cwd=tmp_path, environment={"XDG_CACHE_HOME": str(cache.parent)})
    assert done.stdout.startswith("Nat.gcd_comm (m n : Nat) : m.gcd n = n.gcd m")
    assert "The index is partial (0 of " in done.stdout


def test_a_query_may_start_with_a_minus(tmp_path):
    done = coprover("search", "-(h - y) = y - h", "--limit", 1, cwd=tmp_path)
    assert done.stdout == "Int.neg_sub (a b : Int) : -(a - b) = b - a  -- Init.Data.Int.Lemmas\n"


def test_the_file_decides_which_imports_are_needed(tmp_path):
    write(tmp_path, {"Main.lean": "import Std.Data.HashMap.Lemmas\n"})
    done = coprover("search", "--loogle", '"Map.size_insert_le"', "--file", "Main.lean", "--limit", 20, cwd=tmp_path)
    lines = {line.split()[0]: line for line in done.stdout.splitlines()}
    assert lines["Std.HashMap.size_insert_le"].endswith("-- Std.Data.HashMap.Lemmas")
    assert lines["Std.TreeMap.size_insert_le"].endswith("-- needs `import Std.Data.TreeMap.Lemmas`")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "empty"),
        (["--loogle", "_ +"], "missing"),
        (["a", "--file", "No.lean"], "No.lean"),
        (["a", "--jsn"], "--jsn"),
    ],
)
def test_bad_input(tmp_path, arguments, cause):
    done = coprover("search", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_service_is_asked_only_with_the_flag(tmp_path):
    with serving() as services:
        environment = {f"COPROVER_{name.upper()}_URL": url for name, url in services.urls.items()}
        environment["no_proxy"] = "127.0.0.1"
        services.fault = (429, {}, "")
        assert coprover("search", "gcd_comm", cwd=tmp_path, environment=environment).returncode == 0
        assert services.requests == []
        done = coprover("search", "gcd_comm", "--online-search", "--json", cwd=tmp_path, environment=environment)
    assert json.loads(done.stdout)[0]["name"] == "Nat.gcd_comm"
    assert "LeanSearch is unavailable" in done.stderr


def test_naming_one_service_turns_the_public_ones_off(toolchain):

    library = open_library(toolchain, Settings(online_search=True, loogle_url="http://127.0.0.1/json"))
    assert library._endpoints.model_dump() == {
        "loogle": "http://127.0.0.1/json",
        "leanexplore": None,
        "leansearch": None,
    }


def test_the_tools_in_a_run(tmp_path):
    script = [
        call("lean_leanexplore", query="a number is at most itself plus another"),
        call("lean_loogle", query="⊢ ?a ≤ ?a + _"),
        call("lean_loogle", query="_ +"),
        call("grep_mathlib", pattern=r"theorem le_add_right\b", path="Data/Nat"),
        call("lean_loogle", query="le_add_right"),
        edit("sorry", "exact Nat.le_add_rigth n n"),
        edit("rigth", "right"),
        submit(),
    ]
    with ScriptedServer(script) as server, engine(tmp_path, f"open Nat\n{DOUBLE}", server, tools="search") as run:
        run.finish()
    explored, filtered, refused, grepped, opened, unknown, _ = server.requests[-1].results
    signature = "Nat.le_add_right (n k : Nat) : n ≤ n + k"
    assert signature in explored
    assert signature in filtered
    assert signature in opened
    assert "cannot be read" in refused
    assert "Init/Data/Nat/Basic.lean:" in grepped
    assert f"The nearest names:\n  {signature}" in unknown
