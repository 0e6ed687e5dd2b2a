"""A model in a batch looks for the answer with every tool, in a project that is built and holds it."""

import json

import pytest

from coprover.agent.scheduling.problems import find_problems
from coprover.agent.settings.settings import Settings
from coprover.agent.workspace.sandbox import open_sandboxed
from coprover.lean.search.library import Library
from tests.projects import lake_project, write
from tests.runs import coprover, edit, submit
from tests.scripted import ScriptedServer, call

FILES = {
    "Demo.lean": "import Demo.Problem\nimport Demo.Solved\n",
    "Demo/Basic.lean": "def double (n : Nat) : Nat := n + n -- as defined\n",
    "Demo/Problem.lean": "import Demo.Basic\n\nabbrev puzzle_solution : Nat := sorry\n-- 8642\n"
    "theorem puzzle : double 4321 = puzzle_solution := by\n  sorry\n",
    "Demo/Solved.lean": "import Demo.Basic\n\ntheorem giveaway : double 4321 = 8642 := rfl\n",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return lake_project(tmp_path_factory.mktemp("sealed"), FILES)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
@pytest.mark.long
def test_only_the_cleaned_challenge_and_its_imports_can_be_seen(root, tmp_path, sandbox):
    places = [
        *(root / name for name in FILES),
        root / ".lake/build/lib/lean/Demo/Solved.olean",
        tmp_path / "b/batch.json",
    ]
    reading = (
        f"#eval for path in {json.dumps(list(map(str, places)))} do\n"
        '  IO.println (← try (do let _ ← IO.FS.readBinFile (path : String); pure "opened") catch _ => pure "denied")'
    )
    looks = [
        call("lean_repl_run_scratch_code", code=reading),
        call("lean_repl_run_scratch_code", code="private def own := 1\nset_option pp.privateNames true in #check own"),
        edit("import Demo.Basic", "import Demo.Basic\nimport Demo.Solved"),
        call("lean_declaration_file", symbol="double"),
        call("lean_references", line=5, column=18),
        call("view_original_file"),
    ]
    solving = edit(":= sorry", ":= 8642") + edit("by\n  sorry", "rfl") + submit()
    with ScriptedServer([*looks, solving]) as server:
        done = coprover(
            *("batch", "Demo/Problem.lean", "--out", tmp_path / "b", "--tools", "scratch,server", *server.flags()),
            cwd=root,
            environment={"COPROVER_SANDBOX": sandbox},
        )
    assert done.returncode == 0, done.stdout + done.stderr
    read, module, imported, definition, references, _ = server.requests[-1].results
    assert (read.count("denied"), read.count("opened")) == (len(places), 0)
    assert "Demo.Problem" in module
    assert "There is no module `Demo.Solved`" in imported
    assert "as defined" in definition
    assert "Demo.Solved" not in references
    assert "In the libraries" in references
    assert not any(secret in server.requests[-1].text for secret in ("8642", "giveaway"))
    [figures] = json.loads(coprover("report", tmp_path / "b", "--json", cwd=root).stdout)["batches"]
    assert figures["first_errors"]["bad import"] == 1


@pytest.mark.long
async def test_the_search_knows_the_imports_and_no_other_module(root, tmp_path):
    file = root / "Demo/Problem.lean"
    lean = await open_sandboxed(file, Settings(sealed_file=file, runs_dir=tmp_path))
    library = Library(lean, folder=tmp_path / "index", toolchain_modules=())
    try:
        await library.wait_indexed()
        found = await library.explore("double giveaway", ["Demo.Basic"])
    finally:
        await library.close()
    assert [hit.name for hit in found.hits] == ["double"]


def test_no_setting_can_name_a_sealed_file(tmp_path):
    (tmp_path / "coprover.toml").write_text('sealed_file = "Other.lean"')
    (tmp_path / "A.lean").write_text("example : True := sorry")
    done = coprover("prove", "A.lean", cwd=tmp_path)
    assert (done.returncode, "set only by `coprover batch`" in done.stderr) == (2, True)


@pytest.mark.long
def test_lean_decides_where_a_given_proof_is_cut_off(tmp_path):
    statement = "theorem cases (n : Nat) : match n with\n    | 0 => True\n    | _ + 1 => 0 < n"
    file = "FormalConjectures/Books/Cases.lean"
    write(tmp_path, {file: f"{statement} := by\n  cases n <;> simp -- giveaway\n"})
    assert statement not in find_problems([f"{tmp_path / file}:cases"])[0].text
    with ScriptedServer([edit("sorry", "split <;> simp") + submit()]) as server:
        done = coprover("batch", f"{file}:cases", *server.flags(), "--tools", "file", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert ("| _ + 1 => 0 < n" in server.requests[0].text, "giveaway" in server.requests[0].text) == (True, False)
