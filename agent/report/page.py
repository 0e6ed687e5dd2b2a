"""A report as one HTML file, which loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from coprover.agent.report import tables
from coprover.agent.report.figures import BatchResults, Report
from coprover.agent.report.plots import plots
from coprover.agent.scheduling.tally import Tally


def page(report: Report, results: Sequence[BatchResults]) -> str:
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    names = dict.fromkeys(name for batch in results for name in batch.by_problem)
    return templates.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        batches=[batch.name for batch in report.batches],
        notes=tables.notes(report),
        paid=any(batch.cost_usd for batch in report.batches),
        plots=[(title, b64encode(picture).decode()) for title, picture in plots(report.batches)],
        sections=tables.sections(report),
        comparisons=tables.comparisons(report),
        problems=[(name, [_cell(batch.by_problem.get(name, [])) for batch in results]) for name in names],
    )


def _cell(attempts: list[Tally]) -> tuple[str, str]:
    """A style and a text."""
    if not attempts:
        return "", tables.NONE
    states = [f"{tally.state} (helped)" if tally.helped else tally.state for tally in attempts]
    counted = [f"{states.count(state)} {state}" if len(states) > 1 else state for state in dict.fromkeys(states)]
    proofs = [tally.helped for tally in attempts if tally.accepted]
    style = "" if not proofs else "helped" if all(proofs) else "solved"
    return style, f"{', '.join(counted)} · {tables.dollars(sum(tally.cost_usd for tally in attempts))}"
