import os
import subprocess

import pytest

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.health.install import missing_tools
from coprover.lean.project.toolchain import LeanMissing, find_toolchain, tool_folder, unfinished_mark
from tests.projects import lake_project, write


@pytest.fixture
def real(tmp_path):
    return find_toolchain(tmp_path)


@pytest.fixture
def bare(real, tmp_path, monkeypatch):
    """A machine with no Lean: PATH is `bin`, and elan's home is `elan`."""
    monkeypatch.delenv("ELAN_TOOLCHAIN", raising=False)
    for name, folder in {"PATH": "bin", "ELAN_HOME": "elan", "XDG_CACHE_HOME": "cache"}.items():
        (tmp_path / folder).mkdir()
        monkeypatch.setenv(name, str(tmp_path / folder))
    return tmp_path


def program(path, script):
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    return path


@pytest.fixture
def elan(bare, real):
    """elan's layout, with the real Lean as its one toolchain. Running elan itself could start a download."""
    (bare / "bin/lean").hardlink_to(program(bare / "bin/elan", f": > {bare}/ran; exit 1"))
    (bare / "elan/toolchains").mkdir()
    (bare / "elan/toolchains/leanprover--lean4---v4.33.0").symlink_to(real.prefix)
    yield bare
    assert not (bare / "ran").exists()


@pytest.mark.parametrize("pin", ["leanprover/lean4:v4.33.0\n", "\ufeffleanprover/lean4:4.33.0\r\n", "v4.33.0"])
def test_elans_toolchain_is_found_from_a_subfolder(elan, real, pin):
    write(elan, {"project/lean-toolchain": pin, "project/Sub/A.lean": ""})
    assert find_toolchain(elan / "project/Sub") == real


def test_elans_default_and_overrides(elan, real, monkeypatch):
    write(elan, {"elan/settings.toml": f'default_toolchain = "v4.33.0"\n[overrides]\n"{elan}/a" = "v4.33.0"\n'})
    write(elan, {"a/lean-toolchain": "v4.27.0", "b/lean-toolchain": "leanprover/lean4:v4.27.0"})
    assert find_toolchain(elan) == find_toolchain(elan / "a") == real
    with pytest.raises(EnvironmentFault, match=r"not installed. Run `elan toolchain install leanprover/lean4:v4.27.0`"):
        find_toolchain(elan / "b")
    monkeypatch.setenv("ELAN_TOOLCHAIN", "v4.33.0")
    assert find_toolchain(elan / "b") == real


@pytest.mark.parametrize(
    ("channel", "newest", "others"),
    [
        ("stable", "lean4---v4.33.0", ["lean4---v4.9.0", "lean4---v4.34.0-rc1", "lean4---stable"]),
        ("leanprover/lean4:stable", "lean4---v4.33.0", ["lean4---v4.32.1"]),
        ("beta", "lean4---v4.34.0-rc10", ["lean4---v4.34.0-rc2", "lean4---v4.35.0"]),
        ("nightly", "lean4-nightly---nightly-2026-10-01", ["lean4-nightly---nightly-2026-09-30"]),
    ],
)
def test_a_channel_is_its_newest_installed_release(elan, real, channel, newest, others):
    toolchains = write(elan, {"elan/settings.toml": f'default_toolchain = "{channel}"'}) / "elan/toolchains"
    (toolchains / "leanprover--lean4---v4.33.0").rename(toolchains / f"leanprover--{newest}")
    for other in others:
        program(toolchains / f"leanprover--{other}/bin/lean", "exit 1")
    assert find_toolchain(elan) == find_toolchain(write(elan / "pinned", {"lean-toolchain": channel})) == real


def test_elan_with_no_lean_is_not_told_to_install_elan(elan):
    with pytest.raises(LeanMissing, match="Run `elan default stable`"):
        find_toolchain(elan)


@pytest.mark.parametrize(
    "files",
    [
        {"lakefile.toml": 'name = "p"\n[[require]]\nname = "mathlib"\n'},
        {"lakefile.lean": 'require "leanprover-community" / "mathlib"\n', "lean-toolchain": "v4.33.0"},
        {"lakefile.toml": "", "lake-manifest.json": '{"packages": [{"type": "git",\n "name": "mathlib"}]}'},
    ],
)
def test_a_lean_that_mathlibs_cache_does_not_fit_is_not_offered(bare, files):
    project = write(bare / "project", files)
    with pytest.raises(EnvironmentFault, match=r"Mathlib's cache fits only.*Install elan"):
        find_toolchain(project)
    assert "lean" not in missing_tools(project)
    assert "lean" in missing_tools(write(bare / "plain", {"lakefile.toml": 'name = "p"'}))


def test_a_pin_that_is_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "lean-toolchain")
    with pytest.raises(BadInput, match="not a regular file"):
        find_toolchain(tmp_path)


def test_lean_is_started_only_once(bare, real, monkeypatch):
    (bare / "bin/lean").symlink_to(real.lean)
    assert find_toolchain(bare) == real
    monkeypatch.delattr(subprocess, "run")
    assert find_toolchain(bare) == real


def test_a_wrapper_leads_to_the_real_prefix(bare, real):
    program(bare / "bin/lean", f'exec "{real.lean}" "$@"')
    assert find_toolchain(bare) == real


@pytest.mark.parametrize(("script", "message"), [("echo usage: lean", "is not Lean 4"), ("exit 1", "does not start")])
def test_another_program_called_lean_is_passed_over(bare, real, script, message):
    program(bare / "bin/lean", script)
    with pytest.raises(LeanMissing, match=message):
        find_toolchain(bare)
    tool_folder("lean").parent.mkdir(parents=True)
    tool_folder("lean").symlink_to(real.prefix)
    assert find_toolchain(bare) == real


def test_an_unfinished_installation_is_not_used(bare, real):
    tool_folder("lean").parent.mkdir(parents=True)
    tool_folder("lean").symlink_to(real.prefix)
    unfinished_mark("lean").touch()
    with pytest.raises(LeanMissing, match="coprover setup"):
        find_toolchain(bare)


def test_a_pin_that_setup_cannot_meet_asks_for_elan(bare):
    with pytest.raises(EnvironmentFault, match="Install elan") as error:
        find_toolchain(write(bare, {"lean-toolchain": "leanprover/lean4:v4.26.0"}))
    assert not isinstance(error.value, LeanMissing)


def test_another_version_serves_only_a_project_that_it_has_built(tmp_path, real, monkeypatch):
    built = lake_project(tmp_path / "built", {"Demo.lean": ""})
    monkeypatch.setenv("ELAN_HOME", str(tmp_path / "elan"))
    monkeypatch.setenv("PATH", str(real.lean.parent))
    pin = {"lean-toolchain": "leanprover/lean4:v4.26.0"}
    assert find_toolchain(write(built, pin)) == real
    with pytest.raises(
        EnvironmentFault, match=f"asks for leanprover/lean4:v4.26.0, but the Lean here is {real.version}"
    ):
        find_toolchain(write(tmp_path / "fresh", pin))
