"""Runs of release 0.1.0 open whole."""

import typing

import pytest
from pydantic_core import to_jsonable_python

from coprover.agent.journal import events
from tests.runs import Engine
from tests.stored import EXPECTED, stored_project, stored_run


@pytest.fixture
def project(tmp_path):
    return stored_project(tmp_path / "project")


def test_between_them_they_hold_every_event_of_their_format(project):
    held = {type(event) for name in EXPECTED for event in Engine(stored_run(project, name)).events()}
    assert held <= set(typing.get_args(events.Event))
    assert len(held) == 26


def part_of(expected, found):
    """`found` without the fields that have been added since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: part_of(value, found[name]) for name, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list):
        return [part_of(*pair) for pair in zip(expected, found, strict=True)]
    return found


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_has_the_same_file_conversation_cost_and_outcome(project, name):
    state = stored_run(project, name).load()
    found = {
        "text": state.file.text,
        "accepted_text": state.accepted_text,
        "conversation": state.preamble and state.conversation(),
        "cost_usd": state.cost_usd,
        "active_seconds": state.active_seconds,
        "outcome": state.ended and state.ended.outcome,
        "offsets": [*(chapter.offset for chapter in state.chapters), state.offset],
    }
    expected = {key: EXPECTED[name][key] for key in found}
    assert part_of(expected, to_jsonable_python(found)) == expected
