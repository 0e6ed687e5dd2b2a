"""Commands that ask Lean something, outside any run."""

from pathlib import Path
from typing import Annotated

import typer

from coprover.cli.shell import options as o
from coprover.cli.shell.output import say, say_json, warn

commands = typer.Typer()


@commands.command()
@o.with_settings("allow_disproof", "assume", "strict", "check_timeout", "sandbox")
def verify(
    context: typer.Context,
    challenge: Annotated[Path, typer.Argument(metavar="CHALLENGE", help="The file with the open statements.")],
    submission: Annotated[Path, typer.Argument(metavar="SUBMISSION", help="The file that claims to prove them.")],
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name or a line. [default: every open declaration]")
    ] = None,
    place: Annotated[
        Path | None, typer.Option("--as", metavar="FILE", help="Check as this file of a project. [default: CHALLENGE]")
    ] = None,
    json: o.Json = False,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Judge a submission, with the validator that judges every run."""
    import asyncio

    from coprover.agent.client.verify import verify_texts
    from coprover.agent.settings.layers import load_settings
    from coprover.cli.shell.downloads import offer_missing_tools
    from coprover.lean.text.source import read_source

    original, claimed, file = read_source(challenge).text, read_source(submission).text, place or challenge
    settings = load_settings(file, o.flags(context))
    offer_missing_tools(file.parent, settings, yes)

    loaded, verdict = asyncio.run(verify_texts(file, original, claimed, tuple(target or ()), settings, warn))
    if json:
        targets = [found.name for found in loaded.targets]
        say_json(
            {
                "verdict": verdict.outcome,
                **verdict.model_dump(mode="json", exclude={"outcome", "code", "cause", "basis"}),
                "targets": targets,
            }
        )
    else:
        say(f"{verdict.outcome}: {verdict.reason}")
        if verdict.accepted:
            say(f"Axioms: {', '.join(verdict.axioms) or 'none'}")
        for warning in verdict.warnings:
            say(f"Warning: {warning}")
    raise typer.Exit(0 if verdict.accepted else 3 if verdict.outcome == "unjudged" else 1)
