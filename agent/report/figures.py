"""From the attempts of batches to the figures of a report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any, Self

from coprover.agent.report.arithmetic import Interval, Point, Sample, bootstrap, cost_given_success, curve, wilson
from coprover.agent.scheduling.experiment import LIMITS, distinctive
from coprover.agent.scheduling.first_error import CATEGORIES
from coprover.agent.scheduling.folder import Batch, Slot
from coprover.agent.scheduling.tally import FINISHED, TOKEN_KINDS, Tally
from coprover.lean.record import Record

_ALL_K_UP_TO = 16


@dataclass(frozen=True)
class BatchResults:
    """A batch's attempts, as they stand."""

    name: str
    batch: Batch
    slots: Sequence[Slot]
    tallies: Sequence[Tally]

    @classmethod
    def of(cls, batch: Batch, name: str) -> Self:
        slots = batch.slots()
        return cls(name, batch, slots, batch.tallies(slots))

    @cached_property
    def by_problem(self) -> dict[str, list[Tally]]:
        problems: dict[str, list[Tally]] = {}
        for slot, tally in zip(self.slots, self.tallies, strict=True):
            problems.setdefault(slot.problem.name, []).append(tally)
        return problems

    @cached_property
    def totals(self) -> dict[str, Sample]:
        """For each problem, what all its attempts cost, and whether any proved it unaided."""
        return {
            name: Sample(sum(tally.cost_usd for tally in tallies), any(map(_unaided, tallies)))
            for name, tallies in self.by_problem.items()
        }


class PassAtK(Record):
    k: int
    rate: float
    mean_cost_usd: float
    cost_given_success_usd: float | None


class Curve(Record):
    k: int
    caps_usd: list[float]
    """For a problem: all its k attempts together."""
    solved: list[float]
    mean_cost_usd: list[float]


class Spread(Record):
    median: float
    most: float
    values: list[float]
    """In ascending order, from the first unaided proof of each problem."""


class Figures(Record):
    """What "solved" counts here was proved without a person's help. Means are over all problems."""

    name: str
    folder: str
    model: str
    settings: dict[str, Any]
    problems: int
    attempts_per_problem: int
    solved: int
    solved_with_help: int
    """Problems that only an attempt with a person's help has solved."""
    helped_attempts: int
    unfinished_attempts: int
    states: dict[str, int]
    solve_rate: Interval
    cost_usd: float
    mean_cost_usd: float
    cost_given_success_usd: float | None
    pass_at_k: list[PassAtK]
    curves: list[Curve]
    tokens: dict[str, int]
    usd_by_kind: dict[str, float]
    usd_by_role: dict[str, float]
    cache_share: float | None
    tool_calls: dict[str, int]
    first_errors: dict[str, int]
    seconds_to_proof: Spread | None
    proof_lines: Spread | None
    notes: list[str]


class Comparison(Record):
    """`batch` minus `baseline`, over the problems that both have."""

    batch: str
    baseline: str
    problems: int
    only_batch: int
    only_baseline: int
    solve_rate: Interval
    mean_cost_usd: Interval
    different_texts: int


class Report(Record):
    batches: list[Figures]
    comparisons: list[Comparison]


def report(results: Sequence[BatchResults]) -> Report:
    comparisons = (_compare(other, results[0]) for other in results[1:])
    return Report(batches=list(map(_figures, results)), comparisons=list(filter(None, comparisons)))


def _unaided(tally: Tally) -> bool:
    return tally.accepted and not tally.helped


def _figures(results: BatchResults) -> Figures:
    manifest, tallies, totals = results.batch.manifest, results.tallies, list(results.totals.values())
    states, solved = Counter(tally.state for tally in tallies), sum(total.solved for total in totals)
    proofs = [
        min(unaided, key=lambda tally: tally.active_seconds)
        for attempts in results.by_problem.values()
        if (unaided := list(filter(_unaided, attempts)))
    ]
    tokens = dict.fromkeys(TOKEN_KINDS, 0) | _added(tally.tokens for tally in tallies)
    sent = sum(tokens.values()) - tokens["output"]
    unfinished = sum(count for state, count in states.items() if state not in (*FINISHED, "cancelled"))
    pass_at_k, curves = _by_attempts(results, was_cancelled="cancelled" in states)
    notes = {
        f"{unfinished:,} of its attempts are not finished, and count as failures so far.": unfinished,
        f"{states['refused']:,} of its attempts were refused at the start, and count as failures.": states["refused"],
        f"pass@k for k below {manifest.attempts} is left out, since cancelling biases it. "
        "Run the batch again with --no-cancel to get it.": states["cancelled"],
        "Some token counts were not reported by the provider, and are estimates.": any(
            tally.estimated_tokens for tally in tallies
        ),
    }
    return Figures(
        name=results.name,
        folder=str(results.batch.path),
        model=manifest.settings.model,
        settings=distinctive(manifest.settings)
        | manifest.settings.model_dump(include=set(LIMITS), exclude_none=True)
        | {"answers": manifest.answers},
        problems=len(totals),
        attempts_per_problem=manifest.attempts,
        solved=solved,
        solved_with_help=sum(any(t.accepted for t in attempts) for attempts in results.by_problem.values()) - solved,
        helped_attempts=sum(tally.helped for tally in tallies),
        unfinished_attempts=unfinished,
        states=dict(states.most_common()),
        solve_rate=wilson(solved, len(totals)),
        cost_usd=round(sum(total.cost for total in totals), 9),
        mean_cost_usd=round(fmean(total.cost for total in totals), 9),
        cost_given_success_usd=cost_given_success([[total] for total in totals]),
        pass_at_k=pass_at_k,
        curves=curves,
        tokens=tokens,
        usd_by_kind=dict.fromkeys(TOKEN_KINDS, 0) | _added(tally.usd_by_kind for tally in tallies),
        usd_by_role=_added(tally.usd_by_role for tally in tallies),
        cache_share=tokens["cache_read"] / sent if sent else None,
        tool_calls=_added(tally.tools for tally in tallies),
        first_errors=dict.fromkeys(CATEGORIES, 0) | _added(tally.first_errors for tally in tallies),
        seconds_to_proof=_spread([proof.active_seconds for proof in proofs]),
        proof_lines=_spread([proof.proof_lines or 0 for proof in proofs]),
        notes=[note for note, applies in notes.items() if applies],
    )


def _by_attempts(results: BatchResults, was_cancelled: bool) -> tuple[list[PassAtK], list[Curve]]:
    """Cancelled attempts are no fair samples. A problem's attempts are then one sample, with all that they cost."""
    most = results.batch.manifest.attempts
    if was_cancelled:
        problems, draws = [[total] for total in results.totals.values()], {most: 1}
    else:
        problems = [[Sample(t.cost_usd, _unaided(t)) for t in tallies] for tallies in results.by_problem.values()]
        draws = {k: k for k in range(1, most + 1) if k <= _ALL_K_UP_TO or k.bit_count() == 1 or k == most}
    rates, curves = [], []
    for k, drawn in draws.items():
        points = curve(problems, drawn)
        rates.append(
            PassAtK(
                k=k,
                rate=points[-1].solved / len(problems),
                mean_cost_usd=points[-1].mean_cost,
                cost_given_success_usd=cost_given_success(problems, drawn),
            )
        )
        if k in (1, most):
            curves.append(_curve(k, drawn, points))
    return rates, curves


def _curve(k: int, drawn: int, points: list[Point]) -> Curve:
    before = [0, *(point.solved for point in points)]
    steps = [
        point for point, earlier in zip(points, before, strict=False) if point.solved > earlier or point is points[-1]
    ]
    return Curve(
        k=k,
        caps_usd=[round(point.cap * drawn, 9) for point in steps],
        solved=[point.solved for point in steps],
        mean_cost_usd=[point.mean_cost for point in steps],
    )


def _compare(results: BatchResults, baseline: BatchResults) -> Comparison | None:
    pairs = [(total, baseline.totals[name]) for name, total in results.totals.items() if name in baseline.totals]
    if not pairs:
        return None
    gains = [ours.solved - theirs.solved for ours, theirs in pairs]
    solve_rate, cost = bootstrap([gains, [ours.cost - theirs.cost for ours, theirs in pairs]])
    texts = {problem.name: problem.text for problem in baseline.batch.manifest.problems}
    return Comparison(
        batch=results.name,
        baseline=baseline.name,
        problems=len(pairs),
        only_batch=gains.count(1),
        only_baseline=gains.count(-1),
        solve_rate=solve_rate,
        mean_cost_usd=cost,
        different_texts=sum(texts.get(p.name, p.text) != p.text for p in results.batch.manifest.problems),
    )


def _added(counts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The largest first."""
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return {name: round(value, 9) for name, value in total.most_common()}


def _spread(values: Sequence[float]) -> Spread | None:
    return Spread(median=median(values), most=max(values), values=sorted(values)) if values else None
