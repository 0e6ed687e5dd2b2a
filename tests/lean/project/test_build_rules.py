"""A file is checked as `lake build` compiles it."""

import json
import shutil

import pytest

from coprover.lean.process.process import open_lean
from coprover.lean.project.lake import Lake
from coprover.lean.project.project import module_setups, open_project
from coprover.lean.server.worker import Worker
from coprover.lean.text.header import parse_header
from tests.projects import DEMO, lake, lake_project, widget_package, write
from tests.runs import coprover

TOML = """\
name = "demo"
srcDir = "src"
moreLeanArgs = ["-DautoImplicit=false", "-D", "maxRecDepth=600", "-DmaxHeartbeats=1"]
weakLeanArgs = ["-DmaxRecDepth=100", "-Dweak.unknown.text=a = b"]
leanOptions = {maxHeartbeats = 7000, pp.proofs = true}
moreServerOptions = {pp.all = true}
[[lean_lib]]
name = "Demo"
moreLeanArgs = ["-DmaxRecDepth=700", "--tstack=16384", "-j1"]
weakLeanArgs = ["-DautoImplicit=true", "-Dpp.funBinderTypes=true"]
leanOptions = {pp.proofs.withType = true}
moreServerOptions = {autoImplicit = true}
[[lean_lib]]
name = "Loose"
globs = ["Demo.Loose.+"]
roots = []
buildType = "debug"
moreLeanArgs = ["-DautoImplicit=true"]
[[lean_exe]]
name = "tool"
srcDir = "tools"
root = "Main"
moreLeanArgs = ["-DmaxRecDepth=800"]
"""
LEAN = """\
import Lake
open Lake DSL
def off (name : String) := s!"-D{name}=false"
package demo where
  srcDir := "src"
  moreLeanArgs := #[off "autoImplicit", "-D", "maxRecDepth=600", "-DmaxHeartbeats=1"]
  weakLeanArgs := #["-DmaxRecDepth=100", "-Dweak.unknown.text=a = b"]
  leanOptions := #[⟨`maxHeartbeats, (7000 : Nat)⟩, ⟨`pp.proofs, true⟩, ⟨`pp.proofs.withType, false⟩]
  moreServerOptions := #[⟨`pp.all, true⟩]
lean_lib Demo where
  moreLeanArgs := #["-DmaxRecDepth=700", "--tstack=16384", "-j1"]
  weakLeanArgs := #["-DautoImplicit=true", "-Dpp.funBinderTypes=true"]
  leanOptions := #[⟨`pp.proofs.withType, true⟩]
  moreServerOptions := #[⟨`autoImplicit, true⟩]
lean_lib Loose where
  globs := #[.submodules `Demo.Loose]
  roots := #[]
  buildType := .debug
  moreLeanArgs := #["-DautoImplicit=true"]
lean_exe tool where
  srcDir := "tools"
  root := `Main
  moreLeanArgs := #["-DmaxRecDepth=800"]
"""
SHOW = """\
import Lean.Elab.Command
open Lean in run_cmd do
  let options ← getOptions
  let switches := [`autoImplicit, `pp.all, `pp.proofs, `pp.proofs.withType, `pp.funBinderTypes, `debugAssertions]
  let numbers := [maxRecDepth.get options, maxHeartbeats.get options]
  logInfo s!"options: {← getMainModule} {switches.map options.getBool} {numbers}"
"""
FILES = ["src/Demo.lean", "src/Demo/Loose/A.lean", "src/tools/Main.lean"]


@pytest.fixture(scope="module", params=["toml", "lean"])
def root(request, tmp_path_factory):
    lakefile = {f"lakefile.{request.param}": TOML if request.param == "toml" else LEAN}
    return write(tmp_path_factory.mktemp("rules"), lakefile | dict.fromkeys([*FILES, "src/Script.lean"], SHOW))


def shown(printed):
    return {line.partition("options: ")[2] for line in printed.splitlines() if "options: " in line}


@pytest.mark.long
async def test_every_file_gets_the_options_of_a_real_build(root):
    built = shown(lake(root, "build", "+Demo", "+Demo.Loose.A", "+Main"))
    project = open_project(root / FILES[0])
    lean, compiled = await open_lean(project), set()
    for setup in module_setups(project, [root / name for name in FILES]).values():
        files = {"A.lean": SHOW, "setup.json": json.dumps(setup)}
        compiled |= shown((await lean.run("--setup", "setup.json", "A.lean", files=files))[1])
    assert compiled == built
    assert "Demo [false, false, true, true, true, false] [700, 7000]" in built
    assert project.arguments == ("--tstack=16384",)
    worker = await Worker.open(lean, SHOW)
    async with worker.process:
        [message] = await worker.diagnostics()
    assert shown(message.text) == {line for line in built if line.startswith("Demo ")}


@pytest.mark.long
def test_a_file_in_no_target_has_the_packages_options_and_not_the_editors(root):
    project = open_project(root / "src/Script.lean")
    options = project.setup["options"]
    assert (options["autoImplicit"], options["maxRecDepth"], options["weak.unknown.text"]) == (False, 600, "a = b")
    assert "pp.all" not in options
    assert module_setups(project, [project.file]) == {project.file: project.setup}


@pytest.mark.long
def test_the_validator_rejects_what_the_build_would(tmp_path):
    root = lake_project(tmp_path, extra='moreLeanArgs = ["-DautoImplicit=false"]')
    proof = "import Demo.Basic\ntheorem helper {} : double m = 2 * m := by unfold double; omega\n"
    proof += "theorem goal (n : Nat) : double n = 2 * n := helper\n"
    for binder, status in (("", 1), ("{m}", 0)):
        write(root, {"Proof.lean": proof.format(binder)})
        assert coprover("verify", "Demo/Challenge.lean", "Proof.lean", cwd=root).returncode == status


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    top = tmp_path_factory.mktemp("plugin")
    files = DEMO | {"Demo.lean": "import Widget\nimport Demo.Basic\n"}
    return lake_project(top / "demo", files, requires=[widget_package(top)])


@pytest.mark.long
async def test_hundreds_of_files_with_stale_imports_need_few_calls_and_no_build(with_plugin, monkeypatch, tmp_path):
    root = shutil.copytree(with_plugin, tmp_path / "demo")
    project = open_project(root / "Demo/Challenge.lean")
    text = "import Demo\n#eval Widget.native 1"
    users = {f"Demo/User{number}.lean": text for number in range(300)}
    olean = write(root, users | {"Demo/Basic.lean": "def double := 0"}) / ".lake/build/lib/lean/Demo/Basic.olean"
    built, calls, run = olean.read_bytes(), [], Lake._run
    monkeypatch.setattr(Lake, "_run", lambda *words, **options: calls.append(words) or run(*words, **options))
    setups = module_setups(project, [root / name for name in users])
    assert len(calls) <= 3
    assert olean.read_bytes() == built
    setup = setups[root / "Demo/User7.lean"]
    assert (len(setups), setup["name"], setup["importArts"], "imports" in setup) == (300, "Demo.User7", {}, False)
    files = {"A.lean": text, "setup.json": json.dumps(setup)}
    assert await (await open_lean(project)).run("--setup", "setup.json", "A.lean", files=files) == (0, "42")


@pytest.mark.long
async def test_native_code_that_only_an_argument_names_is_loaded(with_plugin, tmp_path):
    root = shutil.copytree(with_plugin, tmp_path / "demo")
    project = open_project(root / "Demo.lean")
    [plugin] = Lake(project.toolchain, root).setup(project.file, parse_header("import Widget"))["plugins"]
    copy = shutil.copy(plugin["path"], root)
    lakefile = root / "lakefile.toml"
    lakefile.write_text(lakefile.read_text() + f'weakLeanArgs = ["--load-dynlib={copy}"]')
    lean = await open_lean(open_project(root / "Demo/Challenge.lean"))
    files = {"A.lean": "import Widget\n#eval Widget.native 1"}
    assert await lean.run("--setup", "setup.json", "A.lean", files=files) == (0, "42")
