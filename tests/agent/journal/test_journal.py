"""The journal as a file: whatever part of it is left folds, and checkpoints never change the result."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.journal import events
from coprover.agent.journal.checkpoints import checkpoints_of, list_checkpoints, load_checkpoint, save_checkpoint
from coprover.agent.journal.reader import load_state
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput
from tests.stored import EXPECTED, stored_project, stored_run
from tests.tui.recorded import Recorder, proved


@pytest.fixture(scope="module")
def journals(tmp_path_factory):
    project = stored_project(tmp_path_factory.mktemp("project"))
    return [stored_run(project, name).journal for name in EXPECTED] + [proved(project).run.journal]


@given(st.data())
def test_any_prefix_folds_and_checkpoints_anywhere_give_the_same_state(journals, tmp_path_factory, data):
    whole = data.draw(st.sampled_from(journals)).read_bytes()
    offsets = st.integers(whole.index(b"\n") + 1, len(whole))
    journal = tmp_path_factory.mktemp("run") / "journal.jsonl"
    journal.write_bytes(whole)
    for stop in data.draw(st.lists(offsets, max_size=3)):
        save_checkpoint(journal, state := load_state(journal, stop))
        assert load_checkpoint(journal, state.offset) == state
    kept = whole[: data.draw(offsets)]
    journal.write_bytes(kept)
    quickly = load_state(journal)
    shutil.rmtree(checkpoints_of(journal), ignore_errors=True)
    assert quickly == load_state(journal)
    assert quickly.offset == kept.rindex(b"\n") + 1


def test_a_checkpoint_of_a_journal_that_was_cut_and_has_grown_again_is_ignored(tmp_path):
    recorder = Recorder(tmp_path)
    recorder.hint("one", heard=False)
    journal = recorder.run.journal
    save_checkpoint(journal, recorder.state)
    journal.write_bytes(journal.read_bytes().replace(b'"one"', b'"two"'))
    assert (len(list_checkpoints(journal)), load_state(journal).hints.standing) == (1, {1: "two"})


def test_a_change_of_settings_means_what_it_meant_when_it_was_made(tmp_path, monkeypatch):
    recorder = Recorder(tmp_path, price="1,2")
    changes = {"model": "compatible:other", "time_limit": "2m"}
    settings = recorder.state.settings.changed(changes)
    with recorder.run.journal.open("ab") as journal:
        journal.write(events.encode(recorder.state.change_to(settings, {"words": "no rule reads"}, at_once=True)))
    monkeypatch.delattr(Settings, "changed")
    assert recorder.run.load().settings == settings


@pytest.mark.parametrize(
    "line",
    [
        b'{"at":1,"type":"later"}\n',
        events.encode(events.Upgraded(at=1, format=events.FORMAT + 1, file="A.lean", home=None, settings={})),
    ],
)
def test_what_a_newer_release_appended_is_not_called_damage(tmp_path, line):
    run = Recorder(tmp_path).run
    run.journal.write_bytes(run.journal.read_bytes() + line)
    with pytest.raises(BadInput, match="Upgrade coprover"):
        run.load()
