import os

import pytest

from coprover.agent.run.folder import create_run, find_run, runs_folder
from coprover.lean.errors import BadInput


def new_run(home):
    run = create_run(home)
    run.journal.touch()
    return run


def test_an_id_finds_its_run_from_any_folder_and_a_prefix_only_in_its_own(tmp_path):
    run, other = new_run(tmp_path / "here"), new_run(tmp_path / "there")
    assert find_run(tmp_path / "here", run.id[:6]) == find_run(tmp_path / "there", run.id) == run
    assert find_run(tmp_path / "there", "last") == other
    with pytest.raises(BadInput, match="There is no run"):
        find_run(tmp_path / "there", run.id[:7])


def test_a_read_only_folder_has_its_runs_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Root may write anywhere, so a mode would show nothing there.
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path)
    run = new_run(runs_folder(tmp_path / "A.lean"))
    assert find_run(runs_folder(tmp_path), "last") == run
    assert list(tmp_path.iterdir()) == []
