"""Killing an engine, tearing its journal or filling its disk loses nothing that was acknowledged or paid for."""

import json
import os
import random
import resource
import shutil
import signal
import time
from collections import Counter

import pytest

from coprover.agent.client.fork import fork
from coprover.agent.journal import events
from coprover.agent.journal.checkpoints import checkpoints_of
from coprover.agent.run import protocol
from coprover.lean.errors import BadInput, EnvironmentFault
from tests.runs import DOUBLE, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call, say

pytestmark = pytest.mark.apart
VIEW = call("view_working_file")
PROVE = edit("sorry", "omega") + submit()
COUNTING = DOUBLE.replace("  sorry", "  -- marks:\n  sorry")


def marking(request):
    """Each reply leaves one mark of its own, so a tool that ran twice shows in the file."""
    if not request.tools:
        return say(f"Notes {request.number}.").after(0.01)
    mark, trial = edit("marks:", f"marks: m{request.number}"), edit("sorry", "skip; sorry")
    return (say(f"m{request.number}") + mark + trial + call("undo_edit_working_file")).after(0.01)


@pytest.mark.parametrize(
    ("seed", "points"), [(4, 8), *(pytest.param(seed, 25, marks=pytest.mark.slow) for seed in range(4))]
)
@pytest.mark.long
def test_a_run_killed_at_seeded_points_goes_on_as_if_it_had_not_been(tmp_path, seed, points):
    rng, hints, notes = random.Random(seed), [], []
    with ScriptedServer(marking) as server, engine(tmp_path, COUNTING, server=server, turns=3, apart=True) as run:
        for point in range(points):
            goal = run.run.journal.stat().st_size + rng.randrange(200, 5000)
            eventually(lambda: run.run.journal.stat().st_size >= goal)  # noqa: B023
            if rng.random() < 0.3:
                hints.append(f"hint {point}")
                run.send(protocol.GiveHint(text=hints[-1]))
            if rng.random() < 0.3:
                notes.append(f"-- note {point}\n")
                base = "".join(notes[-2::-1]) + COUNTING
                assert run.send(protocol.Save(base=base, text=notes[-1] + base)).conflict is None
            time.sleep(rng.random() / 50)
            run.kill()
            run.resume()
        run.send(protocol.Pause())
        run.send(protocol.Continue(step=True))
        state = run.until(lambda state: state.paused)

    replies = [replied.reply.text for replied in run.events(events.Replied)]
    marks = "".join(f" {mark}" for mark in reversed(replies))
    assert state.file.text == "".join(reversed(notes)) + COUNTING.replace("marks:", f"marks:{marks}")
    assert list(state.hints.standing.values()) == hints
    assert not any(finished.result.failed for finished in run.events(events.ToolFinished))
    # Only the call in flight at a kill is made again, and no turn that has its reply is asked for twice.
    assert server.request_count - len(replies) - len(run.events(events.Reflected)) <= points
    answered = Counter(request.digest for request in server.requests if f"m{request.number}" in replies)
    assert set(answered.values()) == {1}
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later.extends(earlier) or not (later.tools and later.turn)


@pytest.mark.long
def test_a_torn_last_line_is_dropped_and_the_same_conversation_goes_on(tmp_path):
    script = [edit("sorry", "skip; sorry"), VIEW.held(Gate()), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, apart=True) as run:
        server.wait_for_request(2)
        run.kill()
        with run.run.journal.open("ab") as journal:
            journal.write('{"at":1,"type":"hint_changed","id":1,"text":"𝔽'.encode()[:-1])
        assert run.run.summary().status == "interrupted"
        run.resume()
        assert run.finish().ended.outcome == "proved"
    assert server.requests[2].body == server.requests[1].body


def test_on_a_full_disk_the_paid_reply_waits_in_memory_until_there_is_room(tmp_path):
    gate = Gate()
    with ScriptedServer([PROVE.held(gate)]) as server, engine(tmp_path, server=server, apart=True) as run:
        server.wait_for_request(1)
        # To the engine, a limit on the size of files is a disk that fills in the middle of a line.
        pid, size = run.state.steering.engine.pid, run.run.journal.stat().st_size + 10
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        gate.release()
        eventually(lambda: run.run.journal.stat().st_size == size)
        with pytest.raises(EnvironmentFault, match="disk is full"):
            run.send(protocol.GiveHint(text="Kept too."))
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        state = run.finish()
    assert (state.ended.outcome, server.request_count, state.hints.standing) == ("proved", 1, {1: "Kept too."})


@pytest.mark.long
def test_a_run_has_one_engine_even_while_that_is_frozen(tmp_path):
    with engine(tmp_path, paused=True, apart=True) as run:
        pid = run.state.steering.engine.pid
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(BadInput, match="already running"):
                run.resume()
        finally:
            os.kill(pid, signal.SIGCONT)
        run.send(protocol.Continue())
        assert run.finish().ended.outcome == "proved"
        assert len(run.events(events.EngineStarted)) == 1


def test_checkpoints_can_be_thrown_away_and_a_foreign_journal_is_refused(tmp_path):
    with (
        ScriptedServer([say("long " * 500_000) + VIEW, PROVE]) as server,
        engine(tmp_path, server=server, apart=True) as run,
    ):
        state = run.finish()
    journal = run.run.journal
    [checkpoint] = checkpoints_of(journal).iterdir()
    for offset, kept in ((int(checkpoint.stem), [checkpoint.name]), (1, [])):
        branch = fork(run.run, offset)
        assert [path.name for path in checkpoints_of(branch.journal).iterdir()] == kept
        quickly = branch.load()
        shutil.rmtree(checkpoints_of(branch.journal))
        assert quickly == branch.load()
    checkpoint.write_bytes(checkpoint.read_bytes()[:99])
    assert run.state == state
    shutil.rmtree(checkpoints_of(journal))
    assert run.state == state

    first, second, rest = journal.read_bytes().split(b"\n", 2)
    journal.write_bytes(b"\n".join([first, second[:20], rest]))
    with pytest.raises(BadInput, match=f"damaged at byte {len(first) + 1}"):
        run.run.load()
    journal.write_text(json.dumps(json.loads(first) | {"format": events.FORMAT + 1}) + "\n")
    with pytest.raises(BadInput, match="Upgrade coprover"):
        run.resume()
