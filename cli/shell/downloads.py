"""Offering to install Lean and bubblewrap, which any command that starts Lean may need."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from coprover.cli.shell.output import has_terminal, warn
from coprover.lean.errors import EnvironmentFault

if TYPE_CHECKING:
    from coprover.agent.settings.settings import Settings


def offer_missing_tools(folder: Path, settings: "Settings", yes: bool) -> None:
    """Offers to install Lean if it is missing. Without bubblewrap alone it does not ask: another sandbox may work."""
    from coprover.lean.health.install import missing_tools

    missing = [tool for tool in missing_tools(folder) if tool == "lean" or settings.sandbox != "none"]
    if "lean" in missing or (missing and yes):
        install_tools(missing, yes)


def install_tools(tools: list[str], yes: bool) -> None:
    import asyncio

    from coprover.lean.health.install import describe, install

    if not (yes or (has_terminal() and typer.confirm(f"Install {describe(tools)}?", default=True))):
        raise EnvironmentFault(f"`coprover setup --yes` installs what is missing: {describe(tools)}.")
    warn(f"Installing {describe(tools)}.")
    asyncio.run(install(tools))
