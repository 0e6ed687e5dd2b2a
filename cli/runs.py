"""Commands that look at runs, or take something out of one."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from coprover.agent.amounts import latency
from coprover.agent.visible import visible
from coprover.cli import options as o
from coprover.cli.output import has_terminal, say, say_json, table, warn
from coprover.lean.errors import BadInput

commands = typer.Typer()


@commands.command()
def runs(runs_dir: o.RunsDir = None, json: o.Json = False) -> None:
    """List this project's runs, oldest first."""
    from coprover.agent.runs import list_runs

    summaries = []
    for run in list_runs(o.runs_home(runs_dir)):
        try:
            summaries.append(run.summary())
        except BadInput as error:
            warn(f"coprover: {error}")
    if json:
        say_json([asdict(summary) for summary in summaries])
        return
    rows = [
        [
            summary.run,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.started_at)),
            summary.outcome or summary.status,
            f"{summary.iteration}:{summary.turn}",
            latency(summary.active_seconds),
            f"${summary.cost_usd:.2f}",
            summary.model,
            f"{Path(summary.file).name}:{','.join(summary.targets)}"[:60],
        ]
        for summary in summaries
    ]
    heading = ["RUN", "STARTED", "STATE", "AT", "TIME", "COST", "MODEL", "TARGET"]
    say(table([heading, *rows]) if rows else "There are no runs here. `coprover prove File.lean` starts one.")


@commands.command()
def attach(
    run: o.Run,
    runs_dir: o.RunsDir = None,
    keymap: o.Keymap = None,
    headless: o.Headless = False,
    json: o.JsonLines = False,
) -> None:
    """Watch and steer a run."""
    from coprover.agent.configuration import load_settings
    from coprover.cli.following import conclude, follow

    folder = o.find(run, runs_dir)
    if has_terminal() and not (headless or json):
        from coprover.tui.main import check_preferences, watch

        settings = load_settings(Path.cwd(), {"keymap": keymap})
        check_preferences(settings)
        folder = watch(folder, settings)
    else:
        follow(folder, None, json, owns=False)
    conclude(folder, json)


@commands.command()
def replay(run: o.Run, runs_dir: o.RunsDir = None, keymap: o.Keymap = None) -> None:
    """Step through a run as it was, with no model and no Lean. Without a terminal, print its steps."""
    folder = o.find(run, runs_dir)
    if has_terminal():
        from coprover.agent.configuration import load_settings
        from coprover.tui import main as tui

        settings = load_settings(Path.cwd(), {"keymap": keymap})
        tui.check_preferences(settings)
        tui.replay(folder, settings)
    else:
        from coprover.agent.journal.reader import read_events
        from coprover.agent.narration import narrate

        for line in filter(None, (narrate(event) for _, _, event in read_events(folder.journal))):
            say(line)


@commands.command()
def apply(run: o.Run, runs_dir: o.RunsDir = None) -> None:
    """Merge a run's accepted proof into your file, and check the result. On a conflict, nothing changes."""
    import asyncio

    from coprover.agent.apply import apply_proof

    applied = asyncio.run(apply_proof(o.find(run, runs_dir)))
    merged = ", merged with your changes" if applied.merged else ""
    say(f"The proof is now in {applied.file}{merged}." if applied.changed else f"{applied.file} already has the proof.")


@commands.command()
def export(
    run: o.Run,
    transcript: Annotated[
        bool, typer.Option("--transcript", "--markdown", help="The transcript, as Markdown.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A new file. One named *.md gets the transcript."),
    ] = None,
    runs_dir: o.RunsDir = None,
) -> None:
    """Print a run's proof, or its working file as it stands, or its transcript."""
    from coprover.agent.export import transcript as blocks

    folder = o.find(run, runs_dir)
    if transcript or (output and output.suffix == ".md"):
        pieces = (f"{visible(block)}\n\n" for block in blocks(folder))
    else:
        state = folder.load()
        pieces = (text for text in [state.accepted_text or state.file.text])
    if output:
        try:
            with output.open("x", encoding="utf-8") as file:
                file.writelines(pieces)
        except (FileExistsError, FileNotFoundError, PermissionError) as error:
            raise BadInput(
                f"{output} cannot be created: {error.strerror}. Name a new file that you may write."
            ) from None
    elif sys.stdout.isatty():
        for piece in pieces:
            say(piece.removesuffix("\n"))
    else:
        sys.stdout.writelines(pieces)
