"""The journal of a long run, written without running one, for measuring what reads it."""

import json
import time
from pathlib import Path

from benchmarks.inputs import own_file
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.journal.writer import JournalWriter
from coprover.agent.models.conversation import Charge, Reply, ToolCall, ToolResult, Usage
from coprover.agent.run.folder import RunFolder, create_run
from coprover.agent.settings.settings import Settings
from coprover.lean.server.check import Check, OpenGoal
from coprover.lean.text.splices import Splice
from coprover.lean.validator.records import Challenge, Target, Task, Verdict

GOAL = "n : Nat\nh : 2 < n\n⊢ ∃ k, n < k ∧ k % 7 = 3"
THOUGHT = "The witness has to leave the remainder three, so I try seven times n plus three. " * 6


def write_long_run(folder: Path, iterations: int, turns: int, lines: int) -> RunFolder:
    """A stopped run in `folder / ".coprover"`, on a real file in `folder`. An engine can resume it."""
    text, file = own_file(lines), folder / "Long.lean"
    file.write_text(text, encoding="utf-8")
    last = text.count("\n")
    check = Check(goals=[OpenGoal(start=(last, 3), end=(last, 8), text=GOAL)])
    target = Target(name="goal", kind="proof", first_line=last - 2, last_line=last, statement=GOAL)
    clock = iter(range(int(time.time()) - 10 * iterations * (turns + 2), 1 << 40, 2))
    start = events.RunStarted(
        at=next(clock),
        file=file,
        challenge=Challenge(text=text, task=Task(), targets=[target]),
        first_check=check,
        settings=Settings(model="compatible:scripted", base_url="http://127.0.0.1:9/v1", turns=turns, budget=10_000),
        lean_version="4.33.0",
    )
    run = create_run(folder / ".coprover")
    run.journal.write_bytes(events.encode(start))
    state = RunState.begin(start, len(events.encode(start)))
    journal = JournalWriter(run.journal, state.offset)

    def record(kind: type[events.BaseEvent], **fields: object) -> None:
        event = kind(at=next(clock), **fields)
        line = events.encode(event)
        state.apply(event, len(line))
        journal.append(line, durable=False)
        journal.checkpoint(state)

    charge = Charge(model="compatible:scripted", usage=Usage(uncached=300, cache_read=20_000, output=200), usd=0.01)
    preamble, place = events.Preamble(system="Prove it.", tools=(), challenge=text[-30_000:]), text.rindex("step 0") + 5
    for iteration in range(1, iterations + 1):
        record(
            events.IterationStarted,
            number=iteration,
            preamble=None if iteration > 1 else preamble,
            progress=text[-14_000:],
        )
        for _ in range(turns):
            old, new = str(state.file.version), str(version := state.file.version + 1)
            arguments = json.dumps({"old_string": f"-- step {old}", "new_string": f"-- step {new}"})
            call = ToolCall(id=f"call_{new}", name="edit_working_file", arguments=arguments)
            record(events.Replied, reply=Reply(thinking=THOUGHT, calls=[call]), charge=charge, seconds=2)
            record(
                events.Edited,
                version=version,
                author="agent",
                splices=[Splice(place, place + len(old), new)],
                call_id=call.id,
            )
            record(events.Checked, **events.Checked.after(check, version, check).model_dump(exclude={"at"}))
            answer = (
                f"Edited line {last - 1}. No errors, 1 goal left at `sorry`.\n\nsorry at line {last}, column 3:\n{GOAL}"
            )
            record(events.ToolFinished, result=ToolResult(call_id=call.id, name=call.name, text=answer), seconds=0.1)
        record(events.Submitted, by="turn limit")
        verdict = Verdict(outcome="rejected", reason="There is still a `sorry` in `goal`. Finish it.")
        record(events.Judged, version=state.file.version, digest=str(iteration), verdict=verdict)
        record(events.Surveyed, proved=iteration // 10, facts=f"{last - 2}-{last} theorem goal: has sorry")
        record(events.Reflected, text=f"Notes after iteration {iteration}.\n{THOUGHT * 3}", charge=charge, seconds=5)
    record(events.Ended, outcome="stopped", detail="The person stopped the run.")
    journal.close()
    run.save_summary(state)
    return run
