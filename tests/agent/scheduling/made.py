"""Batches whose journals are written by hand, for arithmetic that can be checked on paper."""

from pathlib import Path

from coprover.agent.journal import events
from coprover.agent.models.conversation import Charge, Reply, ToolCall, ToolResult, Usage
from coprover.agent.scheduling.folder import Batch, Manifest
from coprover.agent.scheduling.problems import Problem
from coprover.agent.settings.settings import Settings
from coprover.lean.server.check import Check
from coprover.lean.validator.records import Challenge, Target, Task, Verdict

TEXT = "theorem goal : True := by\n  sorry\n"
SETTINGS = Settings(model="compatible:made")
RATES = {"uncached": 2, "cache_read": 0.2, "output": 10}


def reply(usd=None, at=0, tool="edit_working_file", **tokens):
    """A paid call and its tool's result. Without tokens, all of `usd` is for output."""
    usage = Usage(**tokens or {"output": round(usd * 100_000)})
    cost = sum(getattr(usage, kind) * rate for kind, rate in RATES.items()) / 1e6
    said = Reply(calls=(ToolCall(id="1", name=tool, arguments="{}"),))
    return [
        events.Replied(at=at, reply=said, charge=Charge(model="made", usage=usage, usd=cost, rates=RATES), seconds=0),
        events.ToolFinished(at=at, result=ToolResult(call_id="1", name=tool, text=""), seconds=0),
    ]


def proved(at=0, lines=2):
    verdict = Verdict(outcome="proved", reason="")
    return [
        events.Judged(at=at, version=0, digest="", verdict=verdict, text="line\n" * lines),
        events.Ended(at=at, outcome="proved"),
    ]


def ended(outcome="unsolved", detail="", at=0):
    return [events.Ended(at=at, outcome=outcome, detail=detail)]


def won(usd):
    return reply(usd) + proved()


def lost(usd):
    return reply(usd) + ended()


def write_journal(run, happened, settings=SETTINGS):
    target = Target(name="goal", kind="proof", first_line=1, last_line=2, statement="True")
    challenge = Challenge(text=TEXT, task=Task(), targets=(target,))
    start = events.RunStarted(
        at=0, file=Path("/Goal.lean"), challenge=challenge, first_check=Check(), settings=settings, lean_version="4"
    )
    run.path.mkdir(exist_ok=True)
    run.journal.write_bytes(b"".join(map(events.encode, [start, events.IterationStarted(at=0, number=1), *happened])))


def made_batch(path, problems, cancel=False, settings=SETTINGS):
    """`problems` gives each problem's attempts: the events of each, or None for one that never began."""
    listed = tuple(Problem(name=name, file=Path(f"/{index}.lean"), text=TEXT) for index, name in enumerate(problems))
    attempts = len(next(iter(problems.values())))
    batch = Batch.planned(path, Manifest(settings=settings, attempts=attempts, cancel=cancel, problems=listed))
    with batch.held(path.parent):
        for slot in batch.slots():
            if (happened := problems[slot.problem.name][slot.number - 1]) is not None:
                write_journal(slot.run, happened, settings)
    return batch
