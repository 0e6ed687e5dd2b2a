"""Small real Lake projects for tests. A build costs about half a second a module, so share them where you can."""

import json
import os
import subprocess
from pathlib import Path

from coprover.lean.project.toolchain import find_toolchain

CHALLENGE = "import Demo.Basic\n\ntheorem goal (n : Nat) : double n = 2 * n := by\n  sorry\n"
DEMO = {
    "Demo.lean": "import Demo.Basic\n",
    "Demo/Basic.lean": "def double (n : Nat) : Nat := n + n\n",
    "Demo/Challenge.lean": CHALLENGE,
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def lake(root, *arguments):
    program = find_toolchain(root).lake
    path = os.pathsep.join([str(program.parent), os.environ["PATH"]])
    done = subprocess.run(
        [program, *arguments], cwd=root, env={**os.environ, "PATH": path}, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(folder):
    """Makes `folder` a git repository, so that `lake_project` requires it as a pinned dependency."""
    write(folder, {".gitignore": ".lake\nlake-manifest.json\n"})
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "-m", "Add the package")
    return folder


def lake_project(root: Path, files=DEMO, *, library="Demo", options=None, requires=(), extra="", build=True):
    """A package, named as its one library in lower case, with `options` set on that library.

    Each of `requires` is a package's folder, named as the package: a git dependency if it is a repository, else a
    path dependency. `extra` continues the library's table. `build` is True, False or a list of targets.
    """
    lines = [f'name = "{library.lower()}"', f'defaultTargets = ["{library}"]']
    for folder in requires:
        place = json.dumps(str(folder), ensure_ascii=False)
        source = f'git = {place}\nrev = "{git(folder, "rev-parse", "HEAD")}"' if (folder / ".git").exists() else None
        lines += ["[[require]]", f'name = "{folder.name}"', source or f"path = {place}"]
    settings = ", ".join(f"{name} = {json.dumps(value)}" for name, value in (options or {}).items())
    lines += ["[[lean_lib]]", f'name = "{library}"', f"leanOptions = {{{settings}}}", extra]
    write(root, {**files, "lakefile.toml": "\n".join(lines) + "\n"})
    if build:
        lake(root, "build", *([] if build is True else build))
    return root


def tiny_mathlib(parent: Path):
    """A package in `parent / "mathlib"` with Mathlib's name, the definition `triple` and the lemma `triple_eq`."""
    files = {
        "Mathlib.lean": "import Mathlib.Triple\n",
        "Mathlib/Triple.lean": "def triple (n : Nat) : Nat := n + n + n\n\n"
        "theorem triple_eq (n : Nat) : triple n = 3 * n := by unfold triple; omega\n",
    }
    return lake_project(parent / "mathlib", files, library="Mathlib", build=False)


def widget_package(parent: Path):
    """A git package in `parent / "widget"` with a JavaScript input and a precompiled plugin, as Mathlib's have.

    `Widget.script` is the JavaScript. `Widget.native 1` is 42 where the plugin is loaded, and fails elsewhere.
    """
    files = {
        "lakefile.toml": 'name = "widget"\n[[input_file]]\nname = "script"\npath = "js/widget.js"\ntext = true\n'
        '[[lean_lib]]\nname = "Widget"\nneeds = ["script"]\nprecompileModules = true\n',
        "js/widget.js": "export default 1",
        "Widget.lean": 'def Widget.script : String := include_str "js" / "widget.js"\n'
        "@[export widget_add] def Widget.add (n : Nat) : Nat := n + 41\n"
        '@[extern "widget_add"] opaque Widget.native (n : Nat) : Nat\n',
    }
    return commit(write(parent / "widget", files))
