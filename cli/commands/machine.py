"""Commands that get a machine ready."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from coprover.cli.shell import options as o
from coprover.cli.shell.downloads import install_tools
from coprover.cli.shell.output import say, warn
from coprover.lean.errors import BadInput

if TYPE_CHECKING:
    from coprover.agent.settings.settings import Settings

commands = typer.Typer()


@commands.command()
def setup(yes: o.Yes = False) -> None:
    """Install Lean and bubblewrap into your cache, if this machine lacks them."""
    from coprover.lean.health.install import missing_tools
    from coprover.lean.project.lakefile import uses_mathlib
    from coprover.lean.project.toolchain import NEEDS_RELEASE, find_toolchain

    if missing := missing_tools():
        install_tools(missing, yes)
    if find_toolchain(Path.cwd()).is_repackaged and uses_mathlib(Path.cwd()):
        warn(NEEDS_RELEASE)
    say("Lean is ready.")


@commands.command()
@o.with_settings("sandbox")
def doctor(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="[File.lean]", help="Try this file's imports.")] = None,
    self_test: Annotated[bool, typer.Option("--self-test", help="Run the validator's cases on this Lean.")] = False,
    **_: object,
) -> None:
    """Report on the toolchain, the project, the sandbox and the keys, with a fix for each failure."""
    import asyncio

    from coprover.agent.models.catalog import key_report
    from coprover.agent.settings.checks import check_models
    from coprover.agent.settings.layers import load_settings
    from coprover.lean.health.checkup import Diagnosis, checkup
    from coprover.tui.main import check_preferences

    place = file or Path.cwd()
    settings = load_settings(place, o.flags(context))
    findings = asyncio.run(checkup(place, settings.sandbox, settings.allow_read))
    keys = [variable for _, variable, is_set in key_report() if is_set]
    how = "none is set, so only `tactics` can run. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, for example."
    findings.append(Diagnosis("keys", True, ", ".join(keys) or how))
    try:
        check_models(settings)
        findings.append(Diagnosis("model", True, f"{settings.model}, with a budget of ${settings.budget:g} a run"))
    except BadInput as error:
        findings.append(Diagnosis("model", False, str(error)))
    try:
        check_preferences(settings, place)
    except BadInput as error:
        findings.append(Diagnosis("screen", False, str(error)))
    for finding in findings:
        say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject:<10} {finding.detail}")
        if finding.fix:
            say(f"{'':17}Fix: {finding.fix}")
    healthy = all(finding.ok for finding in findings)
    if self_test and healthy:
        healthy = asyncio.run(_self_test(place, settings))
    raise typer.Exit(0 if healthy else 3)


@commands.command()
def prompts(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    which: Annotated[Literal["detailed", "brief", "refine"], typer.Option("--from", help="The set.")] = "detailed",
) -> None:
    """Copy the system prompts into a new folder, to edit them and pass it as --prompt."""
    import shutil

    from coprover.agent.prompts.system import SHIPPED

    if folder.exists():
        raise BadInput(f"{folder} exists already. Name a new folder.")
    shutil.copytree(SHIPPED / which, folder, copy_function=shutil.copyfile)
    say(f"Edit the files in {folder}, and pass --prompt {folder}.")


async def _self_test(place: Path, settings: "Settings") -> bool:
    from coprover.agent.workspace.sandbox import confine
    from coprover.lean.project.project import open_folder
    from coprover.lean.validator.self_test import self_test

    def report(case: str, passed: bool, detail: str) -> None:
        say(f"{'ok  ' if passed else 'FAIL'}  {case}" + ("" if passed else f": {detail}"))

    return await self_test(await confine(open_folder(place if place.is_dir() else place.parent), settings), report)
