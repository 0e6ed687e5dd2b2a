"""A report as rows of text, for the terminal and the page alike, and its attempts as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from coprover.agent.report.figures import BatchResults, Figures, Report, Spread
from coprover.agent.scheduling.first_error import CATEGORIES
from coprover.agent.scheduling.tally import TOKEN_KINDS
from coprover.agent.text import amounts
from coprover.agent.tools.toolbox import BUILT_IN, Toolbox

KIND_NAMES = dict(
    zip(TOKEN_KINDS, ("uncached input", "cache read", "cache write", "long cache write", "output"), strict=True)
)
NONE = "–"
_FORMULA_STARTS = ("=", "+", "-", "@")

Table = list[list[str]]


def dollars(usd: float | None) -> str:
    return NONE if usd is None else amounts.dollars(usd, finely_below=0.1)


def sections(report: Report) -> dict[str, Table]:
    """A column for each batch. A row that says nothing about any of them is left out."""
    batches = report.batches

    def rows(cells: Mapping[str, Callable[[Figures], object]]) -> Table:
        made = ([label, *(str(cell(batch)) for batch in batches)] for label, cell in cells.items())
        return [row for row in made if set(row[1:]) != {NONE}]

    def keyed(field: Callable[[Figures], Mapping[Any, object]]) -> Table:
        columns = list(map(field, batches))
        labels = dict.fromkeys(label for column in columns for label in column)
        return [[str(label), *(str(column.get(label, NONE)) for column in columns)] for label in labels]

    made = {
        "Settings": keyed(
            lambda b: {"model": b.model, **{name: _setting(value) for name, value in b.settings.items()}}
        ),
        "Solves": rows(
            {
                "problems × attempts": lambda b: f"{b.problems:,} × {b.attempts_per_problem}",
                "solved, unaided": lambda b: f"{b.solved:,} ({b.solve_rate.estimate:.1%})",
                "95% interval": lambda b: f"{b.solve_rate.low:.1%} to {b.solve_rate.high:.1%}",
                "solved only with help": lambda b: b.solved_with_help if b.helped_attempts else NONE,
                "attempts that were helped": lambda b: b.helped_attempts or NONE,
                "active time to proof": lambda b: _spread(b.seconds_to_proof, amounts.latency),
                "lines of a proof's file": lambda b: _spread(b.proof_lines, "{:,g}".format),
            }
        ),
        "Attempts": keyed(lambda b: {state: f"{count:,}" for state, count in b.states.items()}),
        "pass@k (cost to first proof; if solved)": sorted(
            keyed(
                lambda b: {
                    f"pass@{at.k}": f"{at.rate:.1%} ({dollars(at.mean_cost_usd)}; {dollars(at.cost_given_success_usd)})"
                    for at in b.pass_at_k
                }
            ),
            key=lambda row: int(row[0].removeprefix("pass@")),
        ),
        "Cost": rows(
            {
                "in all": lambda b: dollars(b.cost_usd),
                "a problem, with failures": lambda b: dollars(b.mean_cost_usd),
                "a solved problem": lambda b: dollars(b.cost_given_success_usd),
                "cache share of input": lambda b: NONE if b.cache_share is None else f"{b.cache_share:.1%}",
            }
        )
        + keyed(lambda b: {f"for the {role}": dollars(usd) for role, usd in b.usd_by_role.items() if usd}),
        "Cost by token kind (tokens)": keyed(
            lambda b: {KIND_NAMES[kind]: f"{dollars(b.usd_by_kind[kind])} ({n:,})" for kind, n in b.tokens.items() if n}
        ),
        "Tool calls": keyed(lambda b: _with_shares(b.tool_calls)),
        "First error of a failed edit": keyed(lambda b: _with_shares(b.first_errors)),
    }
    return {title: table for title, table in made.items() if table}


def comparisons(report: Report) -> Table:
    """The table of paired comparisons. Empty if there are none."""
    rows = [
        [
            f"{found.batch} − {found.baseline}",
            f"{found.problems:,}",
            f"+{found.only_batch} −{found.only_baseline}",
            "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * share for share in found.solve_rate)),
            "{} [{}, {}]".format(*map(dollars, found.mean_cost_usd)),
        ]
        for found in report.comparisons
    ]
    return [["Paired, with 95% intervals", "problems", "solves", "points", "cost a problem"], *rows] if rows else []


def notes(report: Report) -> list[str]:
    compared = {found.batch for found in report.comparisons}
    return [
        *(f"{batch.name}: {note}" for batch in report.batches for note in batch.notes),
        *(
            f"{found.batch}: {found.different_texts:,} of its problems have another text in {found.baseline}."
            for found in report.comparisons
            if found.different_texts
        ),
        *(
            f"{batch.name}: it has no problem in common with {report.batches[0].name}."
            for batch in report.batches[1:]
            if batch.name not in compared
        ),
    ]


def attempts_csv(results: Iterable[BatchResults]) -> str:
    measures = ("state", "helped", "cost_usd", "active_seconds", "iterations", "calls", "proof_lines")
    text = io.StringIO()
    writer = csv.writer(text)
    by_kind = [f"{kind}_{unit}" for unit in ("tokens", "usd") for kind in TOKEN_KINDS]
    errors = [category.replace(" ", "_") for category in CATEGORIES]
    writer.writerow(["batch", "problem", "attempt", "run", *measures, *by_kind, "tool_calls", *errors, "detail"])
    for batch in results:
        for slot, tally in zip(batch.slots, batch.tallies, strict=True):
            cells = [
                *(batch.name, slot.problem.name, slot.number, slot.run.id),
                *(getattr(tally, measure) for measure in measures),
                *(
                    round(counts.get(kind, 0), 9)
                    for counts in (tally.tokens, tally.usd_by_kind)
                    for kind in TOKEN_KINDS
                ),
                sum(tally.tools.values()),
                *(tally.first_errors.get(category, 0) for category in CATEGORIES),
                tally.detail,
            ]
            writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def _inert(text: str) -> str:
    """One line, which no spreadsheet takes for a formula, even one that splits cells at semicolons."""
    plain = text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in plain.split(";"))


def _setting(value: object) -> str:
    if isinstance(value, dict):
        value = [rate for rate in value.values() if rate is not None]
    if isinstance(value, list):
        # Of the settings that are lists, only `tools` can hold a whole group.
        whole = {each.group: Toolbox().groups().get(each.group) for each in BUILT_IN.values()}
        groups = {tool: name for name, tools in whole.items() if tools and set(tools) <= set(value) for tool in tools}
        return ",".join(dict.fromkeys(groups.get(item) or _setting(item) for item in value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _with_shares(counts: Mapping[str, int]) -> dict[str, str]:
    total = sum(counts.values())
    return {name: f"{count:,} ({count / total:.0%})" for name, count in counts.items() if total}


def _spread(spread: Spread | None, show: Callable[[float], str]) -> str:
    return f"median {show(spread.median)}, most {show(spread.most)}" if spread else NONE
