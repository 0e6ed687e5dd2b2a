"""Where a project lies must not change what is hidden, and a sandbox that cannot work says why."""

import os
import shutil
import sys
from pathlib import Path

import py_landlock
import pytest

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_project
from coprover.lean.sandbox import access, syscalls
from tests.projects import lake_project, write

both = pytest.mark.parametrize("kind", ["bubblewrap", "landlock"])
PRIVATE = [".env", ".env.local", ".git/config", ".coprover/run/Proof.lean"]
OTHER = ["notes.txt", "Demo/notes.txt", ".ssh/key", "Diary.lean"]
SOURCES = ["Demo/Basic.lean", "Demo/Challenge.lean", ".lake/build/lib/lean/Demo/Basic.olean"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return write(lake_project(tmp_path_factory.mktemp("built")), dict.fromkeys(PRIVATE + OTHER, "marker"))


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "usr" / "app")


async def seen(lean, folder, names, before=lambda: None):
    """Those of `names` that a process, started before `before` was called, can read."""
    script = 'echo; read -r _; cd "$0"; for name; do [ -n "$(head -c 1 "$name")" ] && echo "$name"; done'
    async with await lean.spawn("-c", script, str(folder), *names, program="/bin/sh") as process:
        await process.stdout.readline()
        before()
        process.stdin.write(b"\n")
        return (await process.stdout.read()).decode().splitlines()


@both
async def test_a_project_that_is_the_home_folder(root, kind, monkeypatch):
    project = open_project(root / "Demo/Challenge.lean")
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
    monkeypatch.setenv("HOME", str(root))
    assert await seen(await open_lean(project, kind), root, PRIVATE + OTHER + SOURCES) == SOURCES


@both
async def test_a_project_among_the_systems_programs(root, kind, monkeypatch):
    write(root.parent, {"program": "text"})
    monkeypatch.setattr(access, "SYSTEM", (*access.SYSTEM, root.parent))
    lean = await open_lean(open_project(root / "Demo/Challenge.lean"), kind)
    assert await seen(lean, root, [*PRIVATE, *OTHER, *SOURCES, "../program"]) == [*SOURCES, "../program"]


@both
async def test_a_secret_saved_while_lean_runs(root, kind):
    (root / "Demo/notes.txt").unlink()
    lean = await open_lean(open_project(root / "Demo/Challenge.lean"), kind)
    late = {"Demo/.env": "marker", "late.txt": "marker"}
    assert await seen(lean, root, [*late, *SOURCES], lambda: write(root, late)) == SOURCES


@both
async def test_a_lone_file_shows_nothing_beside_it(tmp_path, kind):
    write(tmp_path, {"Lone.lean": "\t-- text", "Other.lean": "text", ".env": "text"})
    lean = await open_lean(open_project(tmp_path / "Lone.lean"), kind)
    assert await seen(lean, tmp_path, ["Lone.lean", "Other.lean", ".env"]) == ["Lone.lean"]


@both
async def test_allowing_the_whole_project_still_hides_its_secrets_under_any_name(root, tmp_path, kind):
    (tmp_path / "alias").symlink_to(root)
    lean = await open_lean(open_project(root / "Demo/Challenge.lean"), kind, [tmp_path / "alias"])
    for folder in (root, tmp_path / "alias"):
        assert await seen(lean, folder, PRIVATE + OTHER) == OTHER


@both
async def test_a_denied_path_is_named_and_can_be_allowed(root, tmp_path, kind):
    modules, elsewhere = root / ".lake/build/lib/lean/Demo", tmp_path / "elsewhere"
    modules.rename(elsewhere)
    modules.symlink_to(elsewhere)
    project = open_project(root / "Demo/Challenge.lean")
    with pytest.raises(EnvironmentFault, match=f"cannot read {elsewhere}/Basic.olean.*allow_read"):
        await open_lean(project, kind)
    assert await seen(await open_lean(project, kind, [elsewhere]), root, SOURCES) == SOURCES


@pytest.fixture
def no_user_namespaces(tmp_path, monkeypatch):
    refusal = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"
    (write(tmp_path, {"bin/bwrap": refusal}) / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


async def test_bubblewrap_comes_first(lean):
    assert lean.sandbox.name == "bubblewrap"


async def test_landlock_steps_in(no_user_namespaces, lean):
    assert lean.sandbox.name == "landlock"


async def test_no_working_sandbox_is_a_refusal_with_each_fix(no_user_namespaces, lean, monkeypatch):
    def disabled():
        raise py_landlock.LandlockDisabledError("Landlock is disabled")

    monkeypatch.setattr(py_landlock, "get_abi_version", disabled)
    with pytest.raises(EnvironmentFault, match=r"(?s)uid map.*user namespaces.*Linux 5\.13.*--no-sandbox"):
        await open_lean(lean.project)
    with pytest.raises(BadInput, match="Choose auto, bubblewrap, landlock or none"):
        await open_lean(lean.project, "off")


async def test_no_sandbox_runs_without_its_filter_on_system_calls(lean, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyseccomp", None)
    syscalls.program.cache_clear()
    with pytest.raises(EnvironmentFault, match="bubblewrap: libseccomp is missing"):
        await open_lean(lean.project)
