"""The command that runs many attempts."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from coprover.cli.proving import prove

commands = typer.Typer()


def _with_options_of_prove(command: Callable[..., None]) -> Callable[..., None]:
    """In the place of its `**` parameter, so that whatever can be set for a run can be set for a batch."""
    *own, _ = inspect.signature(command).parameters.values()
    taken = {"target", "detach", *(parameter.name for parameter in own)}
    shared = [parameter for name, parameter in inspect.signature(prove).parameters.items() if name not in taken]
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
    return command


@commands.command()
@_with_options_of_prove
def batch(
    context: typer.Context,
    paths: Annotated[
        list[str],
        Argument(metavar="PATH...", help="Lean files, targets, folders, lists of targets, or one batch's folder."),
    ],
    attempts: Annotated[int | None, Option(metavar="K", min=1, help="Attempts at each problem. [default: 1]")] = None,
    no_cancel: Annotated[bool, Option("--no-cancel", help="Finish all K, for an unbiased pass@k.")] = False,
    answers: Annotated[
        Literal["hidden", "filled"] | None, Option(help="What to do with PutnamBench's answers. [default: hidden]")
    ] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="The most for each attempt. [default: 20]")] = None,
    total_budget: Annotated[
        float | None, Option(metavar="USD", help="The most for the whole batch. [default: 100, or --budget if more]")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Attempts at a time. [default: by cores and memory; 32 on Slurm]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The batch's folder. [default: in .coprover]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the targets and the most they can cost.")] = False,
    executor: Annotated[
        Literal["local", "slurm", "submitit-local"], Option(help="submitit-local rehearses Slurm on this machine.")
    ] = "local",
    slurm: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option of sbatch, such as partition=cpu. Repeatable.")
    ] = None,
    json: Annotated[bool, Option("--json", help="No UI: print one change a line, and last the totals.")] = False,
    **_settings: Any,
) -> None:
    """Attempt many problems. The same command again resumes."""
    from coprover.cli.conducting import run_batch

    run_batch(context)
