"""The Makefile's choice of Python."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.projects import write

OLD_PYTHON = f'#!/bin/sh\nexec "{sys.executable}" -c "import sys; sys.version_info = (3, 9, 6); $2"\n'


@pytest.fixture
def make(tmp_path):
    """Runs make in a copy, where `python3` is 3.9."""
    shutil.copy(Path(__file__).parents[1] / "Makefile", tmp_path)
    (write(tmp_path, {"pyproject.toml": "", "bin/python3": OLD_PYTHON}) / "bin/python3").chmod(0o755)
    options = {"cwd": tmp_path, "env": {"PATH": str(tmp_path / "bin")}, "capture_output": True, "text": True}
    return lambda *words: subprocess.run([shutil.which("make"), *words], **options)


@pytest.mark.parametrize("words", [["demo"], ["demo", "PYTHON=python3"]])
def test_an_old_python_is_named_with_the_fix(make, tmp_path, words):
    done = make(*words)
    assert done.returncode != 0
    assert "needs Python 3.11 or later" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_a_newer_python_beside_it_is_used(make, tmp_path):
    (tmp_path / "bin/python3.12").symlink_to(sys.executable)
    assert "python3.12 -m venv .venv" in make("--dry-run", "demo").stdout
