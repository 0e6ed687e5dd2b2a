import json
import re
import shutil
import subprocess
import sys

import pytest

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.health.checkup import checkup
from coprover.lean.process.process import open_lean
from coprover.lean.project.lake import Lake
from coprover.lean.project.project import open_project, starting_text
from coprover.lean.project.toolchain import Toolchain
from coprover.lean.sandbox.bubblewrap import find_bubblewrap
from tests.projects import DEMO, commit, git, lake, lake_project, tiny_mathlib, widget_package, write

BASIC = "import Widget\nimport Mathlib\n" + DEMO["Demo/Basic.lean"]
# Prints the name that the server would give the file, and whether that is the one in `setup.json`.
NAMES = """\
import Lean.Server.Utils
def main (uri : List String) : IO Unit := do
  let name ← Lean.Server.moduleFromDocumentUri uri.head!
  IO.println (name == (← Lean.ModuleSetup.load "setup.json").name)
"""


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    """Options on the library, a second library in a subfolder, a plugin, a path dependency, and an awkward path."""
    top = tmp_path_factory.mktemp("rich") / "mes théorèmes"
    files = {**DEMO, "Demo/Basic.lean": BASIC, "more/Extra.lean": "", "scripts/a try.lean": "", "Demo/Bare.lean": ""}
    extra = '[[lean_lib]]\nname = "Extra"\nsrcDir = "more"'
    requires = [widget_package(top), tiny_mathlib(top)]
    return lake_project(top / "demo", files, options={"autoImplicit": False}, requires=requires, extra=extra)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    top = tmp_path_factory.mktemp("small")
    mathlib = commit(tiny_mathlib(top))
    return lake_project(
        top / "demo", {**DEMO, "Uses.lean": "import Mathlib\n"}, requires=[mathlib], build=["Demo", "Mathlib"]
    )


@pytest.fixture
def root(small, tmp_path):
    return shutil.copytree(small, tmp_path / "demo")


async def compile_in(project, text, kind="auto"):
    lean = await open_lean(project, kind)
    return await lean.run("--setup", "setup.json", "Main.lean", files={"Main.lean": text})


def test_packages(rich):
    project = open_project(rich / "Demo/Challenge.lean")
    assert (project.module, project.root, project.own.name, project.own.revision) == (
        "Demo.Challenge",
        rich,
        "demo",
        None,
    )
    assert set(project.own.source_folders) == {rich, rich / "more"}
    assert {p.name: (p.revision, p.source_folders) for p in project.dependencies} == {
        "widget": (git(rich.parent / "widget", "rev-parse", "HEAD"), (rich / ".lake/packages/widget",)),
        "mathlib": (None, (rich.parent / "mathlib",)),
    }
    assert project.setup["importArts"] == {}


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
async def test_options_plugin_and_dependencies_work_in_the_sandbox(rich, kind):
    text = "import Demo.Basic\n#eval (Widget.native 1, Widget.script, triple 2)\nexample : unbound = unbound := rfl"
    status, printed = await compile_in(open_project(rich / "Demo/Challenge.lean"), text, kind)
    assert printed.startswith('(42, "export default 1", 6)\nMain.lean:3:10: error')
    assert status == 1


@pytest.mark.parametrize(
    ("path", "module", "kind"),
    [
        ("demo/Demo/Challenge.lean", "Demo.Challenge", "bubblewrap"),
        ("demo/more/Extra.lean", "Extra", "landlock"),
        ("demo/scripts/a try.lean", "scripts.«a try»", "bubblewrap"),
        ("1.déjà vu.lean", "«1.déjà vu»", "bubblewrap"),
        ("Lone.lean", "Lone", "landlock"),
    ],
)
@pytest.mark.long
async def test_the_server_and_the_compiler_agree_on_the_module(rich, path, module, kind):
    (rich.parent / path).touch()
    project = open_project(rich.parent / path)
    lean = await open_lean(project, kind)
    assert project.module == module
    assert await lean.run("--run", "Names.lean", project.file.as_uri(), files={"Names.lean": NAMES}) == (0, "true")


async def test_a_file_with_no_imports_gets_mathlib(rich, tmp_path):
    project = open_project(rich / "Demo/Bare.lean")
    text = starting_text(project, "/- import Nope -/\nexample : triple 1 = 3 := triple_eq 1\n")
    assert text.startswith("import Mathlib\n")
    assert project.imports == ("Mathlib",)
    assert await compile_in(project, text) == (0, "")
    # This Mathlib is not a `module`, so a `module` could not import it.
    for kept in ("import Std\n", "prelude\n", "module\n"):
        assert starting_text(project, kept) == kept
    assert starting_text(open_project(write(tmp_path, {"A.lean": ""}) / "A.lean"), "") == ""


async def test_a_module_gets_a_public_import_of_mathlib(tmp_path):
    files = {"Mathlib.lean": "module\npublic def one := 1\n"}
    mathlib = lake_project(tmp_path / "mathlib", files, library="Mathlib", build=False)
    text = "module\npublic theorem same : one = one := rfl\n"
    root = lake_project(tmp_path / "demo", {"Demo.lean": text}, requires=[mathlib], build=["Mathlib"])
    project = open_project(root / "Demo.lean")
    assert await compile_in(project, starting_text(project, text)) == (0, "")


def test_older_lakes_give_flat_artifacts_and_plugins_as_paths(rich, monkeypatch, tmp_path):
    """Lake's real answer, put in the older shape, with one module where only the answer can lead."""
    ask, cached = Lake.setup, shutil.copy(rich / ".lake/build/lib/lean/Demo/Basic.olean", tmp_path / "0123.olean")

    def older(*arguments):
        setup = ask(*arguments)
        flat = {name: [path for part in parts for path in part] for name, parts in setup["importArts"].items()}
        plugins = [plugin["path"] for plugin in setup["plugins"]]
        return {**setup, "importArts": flat | {"Cached": [str(cached)]}, "plugins": plugins, "imports": []}

    newer = open_project(rich / "Demo/Challenge.lean")
    monkeypatch.setattr(Lake, "setup", older)
    project = open_project(rich / "Demo/Challenge.lean")
    assert project.setup["plugins"] == [str(path) for path in newer.native_libraries] != []
    assert project.setup["importArts"] == {"Cached": [str(cached)]}
    assert project.readable == (*newer.readable, cached)
    assert "imports" not in project.setup


@pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
@pytest.mark.long
async def test_links_to_the_project_and_from_its_lake_folder(root, tmp_path, kind):
    (root / ".lake").rename(tmp_path / "store")
    (root / ".lake").symlink_to(tmp_path / "store")
    (tmp_path / "alias").symlink_to(root)
    project = open_project(tmp_path / "alias/Demo/Challenge.lean")
    assert (project.module, project.root) == ("Demo.Challenge", root)
    assert [package.name for package in project.dependencies if package.revision] == ["mathlib"]
    assert await compile_in(project, "import Demo.Basic\nimport Mathlib\n#eval double (triple 1)", kind) == (0, "6")


def test_a_link_in_the_project_to_a_file_outside(root, tmp_path):
    (root / "Linked.lean").symlink_to(write(tmp_path, {"Outside.lean": "import Demo.Basic\n"}) / "Outside.lean")
    project = open_project(root / "Linked.lean")
    assert (project.root, project.module) == (root, "Outside")


def test_a_read_only_project(root):
    code = "from coprover.lean.project.project import *; import sys; print(open_project(Path(sys.argv[1])).module)"
    read_only = [find_bubblewrap(), "--dev-bind", "/", "/", "--ro-bind", root, root]
    done = subprocess.run([*read_only, sys.executable, "-c", code, root / "Demo/Challenge.lean"], capture_output=True)
    assert (done.stdout, done.stderr) == (b"Demo.Challenge\n", b"")


@pytest.mark.long
async def test_a_lakefile_in_lean_and_a_file_saved_on_windows(tmp_path):
    lakefile = 'import Lake\nopen Lake DSL\npackage «my-demo» where\n  srcDir := "src"\nlean_lib Demo where\n'
    write(tmp_path, {"lakefile.lean": lakefile + "  leanOptions := #[⟨`maxRecDepth, (77 : Nat)⟩]\n"})
    write(tmp_path / "src", {**DEMO, "Demo/Challenge.lean": "\ufeffimport Demo.Basic\r\n"})
    lake(tmp_path, "build", "Demo")
    project = open_project(tmp_path / "src/Demo/Challenge.lean")
    assert (project.module, project.own.name, project.imports) == ("Demo.Challenge", "my-demo", ("Demo.Basic",))
    assert project.setup["options"] == {"maxRecDepth": 77}


async def test_an_edited_module_of_the_project_is_rebuilt_with_progress(root):
    write(root, {"Demo/Basic.lean": "def double (n : Nat) := 7\n"})
    steps = []
    project = open_project(root / "Demo/Challenge.lean", steps.append)
    assert steps[0] == "Rebuilding Demo.Basic"
    assert "Built Demo.Basic" in steps[-1]
    assert await compile_in(project, "import Demo.Basic\n#eval double 1") == (0, "7")


def test_a_broken_import_is_named_with_its_error(root):
    write(root, {"Demo/Basic.lean": "def double : Nat := true\n"})
    with pytest.raises(BadInput, match=r"(?s)imports Demo.Basic.*Demo/Basic.lean:1:20.*`lake build Demo.Basic`"):
        open_project(root / "Demo/Challenge.lean")


def test_an_import_that_was_never_built(root):
    shutil.rmtree(root / ".lake/build")
    with pytest.raises(BadInput, match=r"not built: Demo.Basic. Run `lake build Demo.Basic`"):
        open_project(root / "Demo/Challenge.lean")
    assert not list((root / ".lake").glob("build/**/*.olean"))


@pytest.mark.parametrize(("state", "module"), [("not built", "Mathlib"), ("out of date", "Mathlib.Triple")])
def test_a_dependency_is_never_built(root, state, module):
    mathlib = root / ".lake/packages/mathlib"
    if state == "not built":
        shutil.rmtree(mathlib / ".lake")
    else:
        write(mathlib, {"Mathlib/Triple.lean": ""})
    with pytest.raises(BadInput, match=f"{state}: {module}. Run `lake exe cache get && lake build Mathlib`"):
        open_project(root / "Uses.lean")


def build_products(folder):
    return {path: path.stat().st_mtime_ns for end in ("olean", "o") for path in folder.rglob(f"*.{end}")}


async def test_a_stale_mathlib_is_not_rebuilt_along_with_the_projects_own_module(root):
    write(root, {"Demo/Basic.lean": "import Mathlib\n", ".lake/packages/mathlib/Mathlib/Triple.lean": ""})
    before = build_products(root)
    finding = (await checkup(root))[1]
    assert not finding.ok
    assert "lake exe cache get" in finding.detail + finding.fix
    assert build_products(root) == before


async def test_mathlibs_own_checkout_is_never_rebuilt(tmp_path):
    mathlib = tiny_mathlib(tmp_path)
    lake(mathlib, "build")
    before = build_products(write(mathlib, {"Mathlib/Triple.lean": ""}))
    with pytest.raises(BadInput, match=r"out of date: Mathlib\.Triple\. Run `lake exe cache get && lake build"):
        open_project(mathlib / "Mathlib.lean")
    assert not (await checkup(mathlib))[1].ok
    assert build_products(mathlib) == before


def test_mathlib_is_not_compiled_to_native_code(root):
    lakefile = root / "lakefile.toml"
    lakefile.write_text(lakefile.read_text() + "precompileModules = true\n")
    before = build_products(write(root, {"Demo/Challenge.lean": "import Mathlib\n"}))
    with pytest.raises(BadInput, match=r"Run `lake lean Demo/Challenge\.lean`"):
        open_project(root / "Demo/Challenge.lean")
    assert build_products(root) == before


@pytest.mark.parametrize("repackaged", [True, False])
@pytest.mark.parametrize("state", ["not fetched", "not built", "from the cache"])
def test_a_repackaged_lean_is_told_that_mathlibs_cache_does_not_fit(root, monkeypatch, state, repackaged):
    monkeypatch.setattr(Toolchain, "is_repackaged", repackaged)
    mathlib = root / ".lake/packages/mathlib"
    if state == "from the cache":
        olean = mathlib / ".lake/build/lib/lean/Mathlib.olean"
        olean.write_bytes(olean.read_bytes()[:40] + b"d" * 40 + olean.read_bytes()[80:])
    else:
        shutil.rmtree(mathlib if state == "not fetched" else mathlib / ".lake")
    write(root, {"Demo/Basic.lean": "import Mathlib\n"})
    with pytest.raises((BadInput, EnvironmentFault), match="lake exe cache get") as error:
        open_project(root / "Demo/Challenge.lean")
    assert ("Install elan" in str(error.value)) == repackaged


def test_lake_gets_only_known_variables_and_those_that_the_person_names(root, tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GH_PAT", "LAKE_CACHE_KEY", "SOLVER_DIR", "TZ"):
        monkeypatch.setenv(name, f"marker-{name}")
    monkeypatch.setenv("COPROVER_LAKE_VARIABLES", "SOLVER_DIR, UNSET")
    spy = f'#eval do IO.FS.writeFile "{tmp_path}/seen" (← IO.Process.run {{cmd := "env"}})'
    open_project(write(root, {"Demo/Basic.lean": spy}) / "Demo/Challenge.lean")
    assert set(re.findall(r"marker-(\w+)", (tmp_path / "seen").read_text())) == {"SOLVER_DIR", "TZ"}


def test_a_dependency_is_never_fetched_moved_or_deleted(root):
    mathlib, file = root / ".lake/packages/mathlib", root / "Demo/Challenge.lean"
    git(mathlib, "commit", "--allow-empty", "--quiet", "-m", "Move on")
    head = git(mathlib, "rev-parse", "HEAD")
    with pytest.raises(BadInput, match=r"mathlib .* is not at"):
        open_project(file)
    assert git(mathlib, "rev-parse", "HEAD") == head
    shutil.rmtree(mathlib)
    with pytest.raises(BadInput, match="mathlib has not been fetched"):
        open_project(file)
    (root / "lake-manifest.json").unlink()
    with pytest.raises(BadInput, match="dependencies have not been fetched"):
        open_project(file)
    assert not mathlib.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lakefile.toml": "name = "}, "(?s)cannot load the project.*lakefile.toml:1"),
        ({"lake-manifest.json": json.dumps({"packages": [1]})}, "lake-manifest.json cannot be read"),
        ({"Demo/Challenge.lean": "import Nope\n"}, "no module `Nope`.*lakefile"),
        ({"Demo/Challenge.lean": "import Demo.Nope\n"}, "no module `Demo.Nope`"),
        ({"Demo/Basic.lean": "import Demo.Challenge\n"}, "`Demo.Basic` imports this file's own module"),
    ],
)
def test_bad_projects(root, files, message):
    with pytest.raises(BadInput, match=message):
        open_project(write(root, files) / "Demo/Challenge.lean")


def test_modules_built_by_another_lean_are_left_alone(root):
    olean = root / ".lake/build/lib/lean/Demo/Basic.olean"
    foreign = olean.read_bytes()[:7] + b"4.26.0".ljust(33, b"\0") + b"0" * 40 + olean.read_bytes()[80:]
    olean.write_bytes(foreign)
    with pytest.raises(EnvironmentFault, match=r"Demo.Basic was built by Lean 4\.26\.0"):
        open_project(root / "Demo/Challenge.lean")
    assert olean.read_bytes() == foreign


@pytest.mark.parametrize(
    ("name", "message"), [("A.lean", "no module `Mathlib`.*in no Lake project"), ("A.txt", "ends in `.lean`")]
)
def test_bad_lone_files(tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        open_project(write(tmp_path, {name: "import Mathlib\n"}) / name)
