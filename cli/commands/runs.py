"""Commands that look at runs, or take something out of one."""

import sys
import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from coprover.agent.text.amounts import latency
from coprover.agent.text.visible import visible
from coprover.cli.shell import options as o
from coprover.cli.shell.output import has_terminal, say, say_json, table, warn
from coprover.lean.errors import BadInput

commands = typer.Typer()


@commands.command()
@o.with_settings("runs_dir")
def runs(context: typer.Context, json: o.Json = False, **_: object) -> None:
    """List this project's runs, oldest first."""
    from coprover.agent.run.folder import list_runs

    summaries = []
    for run in list_runs(o.runs_home(context)):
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
@o.with_settings("runs_dir", "keymap")
def attach(
    context: typer.Context, run: o.RunName, headless: o.Headless = False, json: o.JsonLines = False, **_: object
) -> None:
    """Watch and steer a run."""
    from coprover.agent.settings.layers import load_settings
    from coprover.cli.flows.headless import conclude, follow

    folder = o.find(context)
    if has_terminal() and not (headless or json):
        from coprover.tui.main import check_preferences, watch

        settings = load_settings(Path.cwd(), {"keymap": context.params["keymap"]})
        check_preferences(settings)
        folder = watch(folder, settings)
    else:
        follow(folder, None, json, owns=False)
    conclude(folder, json)


@commands.command()
@o.with_settings("runs_dir", "keymap")
def replay(context: typer.Context, run: o.RunName, **_: object) -> None:
    """Step through a run as it was, with no model and no Lean. Without a terminal, print its steps."""
    folder = o.find(context)
    if has_terminal():
        from coprover.agent.settings.layers import load_settings
        from coprover.tui import main as tui

        settings = load_settings(Path.cwd(), {"keymap": context.params["keymap"]})
        tui.check_preferences(settings)
        tui.replay(folder, settings)
    else:
        from coprover.agent.client.narration import narrate
        from coprover.agent.journal.reader import read_events

        for line in filter(None, (narrate(event) for _, _, event in read_events(folder.journal))):
            say(line)


@commands.command()
@o.with_settings("runs_dir")
def apply(
    context: typer.Context,
    run: o.RunName,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the patch, as a unified diff.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Take the proved targets of an unfinished run.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Keep the model's helpers public.")] = False,
    allow_code: o.AllowCode = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take an applied patch out again.")] = False,
    **_: object,
) -> None:
    """Put a run's proof into your file, if the result is accepted and the project still builds."""
    import asyncio

    from coprover.agent.client import apply as applying

    if undo and (partial or public or allow_code):
        raise BadInput("--undo takes the whole of the last patch out. It can be given with --dry-run alone.")
    folder = o.find(context)
    change = applying.prepare_undo(folder) if undo else asyncio.run(applying.prepare(folder, partial, public, warn))
    result = "disproof" if change.disproves else "proof"
    if change.is_empty:
        (warn if dry_run else say)(f"{change.file} {'has none of the patch' if undo else f'already has the {result}'}.")
    elif dry_run:
        _print([change.diff])
        for piece in change.code:
            warn(f"This needs --allow-code. {piece.listing}")
    elif undo:
        asyncio.run(applying.undo(folder, change, warn))
        say(f"The patch is out of {change.file} again.")
    else:
        asyncio.run(applying.apply(folder, change, change.code if allow_code else (), warn))
        for piece in change.code:
            say(piece.listing)
        say(f"The {result} is now in {change.file}{', merged with your changes' if change.merged else ''}.")


@commands.command()
@o.with_settings("runs_dir")
def export(
    context: typer.Context,
    run: o.RunName,
    transcript: Annotated[
        bool, typer.Option("--transcript", "--markdown", help="The transcript, as Markdown.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A new file. One named *.md gets the transcript."),
    ] = None,
    **_: object,
) -> None:
    """Print a run's proof, or its working file as it stands, or its transcript."""
    from coprover.agent.client.export import code_remarks
    from coprover.agent.client.export import transcript as blocks

    folder = o.find(context)
    if transcript or (output and output.suffix == ".md"):
        pieces = (f"{visible(block)}\n\n" for block in blocks(folder))
    else:
        state = folder.load()
        pieces = (text for text in [state.accepted_text or state.file.text])
        for remark in code_remarks(state):
            warn(remark)
    if output:
        try:
            with output.open("x", encoding="utf-8") as file:
                file.writelines(pieces)
        except (FileExistsError, FileNotFoundError, PermissionError) as error:
            raise BadInput(
                f"{output} cannot be created: {error.strerror}. Name a new file that you may write."
            ) from None
    else:
        _print(pieces)


def _print(pieces: Iterable[str]) -> None:
    """Exactly, unless it is to a terminal."""
    if sys.stdout.isatty():
        for piece in pieces:
            say(piece.removesuffix("\n"))
    else:
        sys.stdout.writelines(pieces)
