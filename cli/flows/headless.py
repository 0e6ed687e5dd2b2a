"""Following a run without the UI, and saying how it came out."""

import asyncio
import signal
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

import typer

from coprover.agent.client.narration import narrate
from coprover.agent.client.remote import tell
from coprover.agent.client.viewer import Viewer
from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import ACCEPTED, RunFolder
from coprover.agent.run.halt import limit_reached
from coprover.agent.text.amounts import latency
from coprover.cli.shell.output import say, say_json, warn
from coprover.lean.text.source import reads_as


def follow(run: RunFolder, start: int | None, json: bool, owns: bool) -> None:
    """Prints events from the offset `start` until the engine is gone. If it `owns` the run, Ctrl+C stops that."""
    asyncio.run(_follow(run, start, json, owns))


async def _follow(run: RunFolder, start: int | None, json: bool, owns: bool) -> None:
    viewer, stopping = Viewer(run, start=start), set()

    def stop() -> None:
        stopping.add(asyncio.create_task(tell(run, protocol.Stop())))

    for number in (signal.SIGINT, signal.SIGTERM) if owns else ():
        asyncio.get_running_loop().add_signal_handler(number, stop)
    if not json:
        say(f"Run {run.id}")
    elif start == 1:
        say_json(viewer.state.start.model_dump(mode="json"))
    async for update in viewer.updates(until_abandoned=True):
        if isinstance(update, events.BaseEvent) and json:
            say_json(update.model_dump(mode="json"))
        elif isinstance(update, events.BaseEvent) and not isinstance(update, events.Ended):
            if line := narrate(update):
                say(line)
        elif (
            isinstance(update, protocol.Activity)
            and (update.kind.is_resting or update.kind == protocol.Doing.HELD)
            and update.detail
        ):
            warn(update.detail)


def conclude(run: RunFolder, json: bool) -> NoReturn:
    summary = run.summary()
    alive = summary.status in ("running", "paused")
    outcome = summary.outcome or (None if alive else "error")
    detail = summary.detail if summary.outcome else f"The engine died. {run.log} may say why."
    if json:
        say_json(asdict(summary) | {"outcome": outcome, "detail": detail})
    elif alive:
        spending = ", and spending" if summary.status == "running" and run.load().may_spend else ""
        say(f"Run {run.id} is still {summary.status}{spending}. `coprover attach {run.id}` returns to it.")
    else:
        say(f"{outcome}: {detail}")
        say(f"Run {run.id} took {latency(summary.active_seconds)} and cost ${summary.cost_usd:.2f}.")
        if summary.proof and reads_as(Path(summary.file), run.load().accepted_text):
            say(f"The proof is in {summary.file}.")
        elif summary.proof:
            say(f"The proof is in {summary.proof}. `coprover apply {run.id}` puts it into {summary.file}.")
            judged = run.load().cycle.judged
            for piece in judged.verdict.code if judged else ():
                say(f"That needs --allow-code. {piece.listing}")
        elif limit_reached(run.load()):
            say(f"`coprover resume {run.id}` goes on with it, given a higher --budget, --time-limit or --iterations.")
        else:
            say(f"`coprover resume {run.id}` goes on with it.")
    if json and outcome == "error":
        warn(f"coprover: {detail}")
    raise typer.Exit(0 if outcome in ACCEPTED else 3 if outcome == "error" else 1)
