"""The command that lends the tools to another agent."""

from pathlib import Path
from typing import Annotated

import typer

from coprover.cli.shell import options as o
from coprover.cli.shell.output import warn
from coprover.lean.errors import EnvironmentFault

commands = typer.Typer()
# Clients give a server about half a minute to answer, and a first check with Mathlib can take longer.
START_PATIENCE_SECONDS = 15
NO_TURN_LIMIT = 1_000_000


@commands.command()
@o.with_settings(
    "tools",
    "time_limit",
    "check_timeout",
    "allow_disproof",
    "assume",
    "strict",
    "online_search",
    "sandbox",
    "runs_dir",
    "plugins",
)
def mcp(
    context: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="As for `prove`, or a RUN to go on with.")],
    **_: object,
) -> None:
    """Serve the tools and the validator to a coding agent, over standard input and output. You can attach to it."""
    import asyncio

    from coprover.agent.client import launch
    from coprover.agent.loops.registry import pinned
    from coprover.agent.models.catalog import OUTSIDE
    from coprover.agent.run.folder import RunFolder, find_run
    from coprover.agent.run.orders import Plan
    from coprover.agent.settings.layers import anchored, load_settings

    try:
        from coprover.agent.mcp.server import serve
    except ModuleNotFoundError:
        raise EnvironmentFault("This needs the `mcp` extra. In coprover's folder: pip install '.[mcp]'") from None

    flags = o.flags(context) | {"model": OUTSIDE, "strategy": "h1", "reflection": "off", "turns": NO_TURN_LIMIT}
    earlier = None if ".lean" in target else find_run(o.runs_home(context), target)
    if earlier:
        state, changes = earlier.load(), anchored(flags | {"runs_dir": None}, Path.cwd())
        plan = Plan(file=state.start.file, settings=state.settings.changed(changes))
    else:
        file, select = launch.parse_target(target)
        plan = Plan(file=file, select=select, settings=load_settings(file, flags))

    pinned(plan.settings)

    def start() -> RunFolder:
        if earlier:
            launch.resume(earlier, changes, progress=warn)
        run = earlier or launch.start(plan, progress=warn)
        warn(f"`coprover attach {run.id}` watches this run.")
        return run

    async def start_and_serve() -> None:
        starting = asyncio.ensure_future(asyncio.to_thread(start))
        if (await asyncio.wait([starting], timeout=START_PATIENCE_SECONDS))[0]:
            starting.result()
        await serve(starting, plan.file.name, plan.settings)

    asyncio.run(start_and_serve())
