"""The command that compares batches."""

from pathlib import Path
from typing import Annotated

import typer

from coprover.cli.shell import options as o
from coprover.cli.shell.output import say, say_json, table, warn
from coprover.lean.errors import BadInput, EnvironmentFault

commands = typer.Typer()


@commands.command()
def report(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="The first is the baseline. [default: this project's batches]"),
    ] = None,
    json: o.Json = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each attempt.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with plots.")] = None,
) -> None:
    """Compare batches: solves, cost, pass@k, tools and errors."""
    from importlib.util import find_spec

    from coprover.agent.report import figures, tables
    from coprover.agent.scheduling.folder import Batch

    if html and not find_spec("matplotlib"):
        raise EnvironmentFault("The plots need matplotlib. Install coprover with its `report` extra.")
    batches = [Batch.load(folder) for folder in dict.fromkeys(map(Path.resolve, folders or _own_batches()))]
    distinct = len({batch.path.name for batch in batches}) == len(batches)
    results = [figures.BatchResults.of(batch, batch.path.name if distinct else str(batch.path)) for batch in batches]
    made = figures.report(results)
    if csv:
        # Without the byte-order mark, Excel misreads Lean's symbols.
        _write(csv, tables.attempts_csv(results).encode("utf-8-sig"))
    if html:
        from coprover.agent.report.page import page

        _write(html, page(made, results).encode())
    if json:
        say_json(made.model_dump(mode="json"))
        return
    rows = [["", *(batch.name for batch in made.batches)]]
    for title, section in tables.sections(made).items():
        rows += [[title, *[""] * len(batches)], *([f"  {label}", *cells] for label, *cells in section)]
    say("\n\n".join(filter(None, [table(rows), table(tables.comparisons(made)), "\n".join(tables.notes(made))])))


def _own_batches() -> list[Path]:
    from coprover.agent.run.homes import adopt, batch_folders
    from coprover.agent.scheduling.problems import MANIFEST

    home = o.runs_home()
    adopt(home)
    found = (folder / MANIFEST for folder in batch_folders(home))
    manifests = sorted(filter(Path.exists, found), key=lambda manifest: manifest.stat().st_mtime)
    if not manifests:
        raise BadInput(f"There are no batches in {home}. Give a batch's folder, or start one with `coprover batch`.")
    return [manifest.parent for manifest in manifests]


def _write(file: Path, data: bytes) -> None:
    try:
        file.write_bytes(data)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    warn(f"Wrote {file}.")
