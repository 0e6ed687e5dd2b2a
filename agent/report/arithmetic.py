"""The estimators. Every problem has the same weight, and a failure's cost counts."""

from collections.abc import Sequence
from itertools import groupby
from math import comb, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
_DRAWS_AT_ONCE = 2_000_000


class Sample(NamedTuple):
    """An attempt: all that it cost, in any unit, and whether that bought a proof."""

    cost: float
    solved: bool


class Point(NamedTuple):
    cap: float
    """Of one attempt."""
    solved: float
    mean_cost: float


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def pass_at(k: int, attempts: int, solved: int) -> float:
    """The chance that k of the attempts, drawn without replacement, hold a proof."""
    return 1 - comb(attempts - solved, k) / comb(attempts, k)


def _runs_on(k: int, attempts: int, solved: int) -> float:
    """The chance that one given attempt is in a draw of k that holds none of `solved` others."""
    return comb(attempts - solved - 1, k - 1) / comb(attempts, k) if solved < attempts else 0


def curve(problems: Sequence[Sequence[Sample]], k: int = 1) -> list[Point]:
    """Expected solves and mean cost a problem, at each cap at which an attempt ends.

    k attempts spend side by side, each until it ends, reaches the cap, or another finds a proof. The expectation is
    exact over all draws of k, since between two ends the mean cost grows in a straight line.
    """
    ends = sorted((sample.cost, index, sample.solved) for index, samples in enumerate(problems) for sample in samples)
    going, proofs = [len(samples) for samples in problems], [0] * len(problems)

    def pace(index: int) -> float:
        return going[index] * _runs_on(k, len(problems[index]), proofs[index])

    points, slope, cap, solved, spent = [], sum(map(pace, range(len(problems)))), 0.0, 0.0, 0.0
    for cost, together in groupby(ends, key=lambda end: end[0]):
        spent, cap = spent + slope * (cost - cap), cost
        for _, index, proved in together:
            attempts = len(problems[index])
            slope, solved = slope - pace(index), solved - pass_at(k, attempts, proofs[index])
            going[index], proofs[index] = going[index] - 1, proofs[index] + proved
            slope, solved = slope + pace(index), solved + pass_at(k, attempts, proofs[index])
        points.append(Point(cap, round(solved, 9), round(spent / len(problems), 9)))
    return points


def cost_given_success(problems: Sequence[Sequence[Sample]], k: int = 1) -> float | None:
    """The mean cost of those draws of k that hold a proof. None if none does."""
    end, wasted = curve(problems, k)[-1], 0.0
    for samples in problems:
        failures = [sample.cost for sample in samples if not sample.solved]
        wasted += sum(failures) * _runs_on(k, len(samples), len(samples) - len(failures))
    return round(max(end.mean_cost * len(problems) - wasted, 0) / end.solved, 7) if end.solved else None


def wilson(solved: int, problems: int) -> Interval:
    """A rate with its 95% score interval. Resampling would give none where all problems came out alike."""
    z = NormalDist().inv_cdf(0.975)
    middle, reach = solved + z**2 / 2, z * sqrt(solved * (problems - solved) / problems + z**2 / 4)
    low, high = (abs(round((middle + side) / (problems + z**2), 9)) for side in (-reach, reach))
    return Interval(solved / problems, low, high)


def bootstrap(columns: Sequence[Sequence[float]]) -> list[Interval]:
    """Each column's mean, with its 95% percentile interval over resampled rows. Pass differences for a paired one."""
    table = np.array(columns, dtype=float)
    rows, random = table.shape[1], np.random.default_rng(0)
    means, step = np.empty((len(table), RESAMPLES)), max(_DRAWS_AT_ONCE // rows, 1)
    for start in range(0, RESAMPLES, step):
        drawn = random.integers(rows, size=(min(step, RESAMPLES - start), rows))
        for column, mean in zip(table, means, strict=True):
            mean[start : start + step] = column.take(drawn).mean(axis=1)
    bounds = np.percentile(means, [2.5, 97.5], axis=1)
    return [Interval(*(round(float(x), 9) for x in found)) for found in zip(table.mean(axis=1), *bounds, strict=True)]
