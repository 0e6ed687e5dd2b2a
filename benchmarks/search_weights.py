"""Fits the weights of a search in words to the tuning queries, and prints them for `lean/search/weights.py`.

python -m benchmarks.search_weights PROJECT

PROJECT has Mathlib built. The weights make a right answer as likely as can be under a softmax over each shortlist.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.search import TOP, indexed, load
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.concepts import read_query
from coprover.lean.search.index import Index
from coprover.lean.search.ranking import Ranking
from coprover.lean.search.weights import WEIGHTS

NAMES = [name for name, weight in WEIGHTS["words"].items() if weight]
FIXED = ("is_theorem", "is_internal", "is_instance", "is_deprecated", "imported", "found in title")
"""The queries say little about these: they ask for imported theorems, and few of those have a title."""
CONTAINERS = ("List.", "Array.", "Vector.", "BitVec.", "Option.", "String.", "Std.")
SHRINKAGE = 0.6


def shortlists(folder, cases):
    """For each query with a right answer in its shortlist, the signals and which rows are right."""
    project, shelves, imports = indexed(folder)
    index = Index(Catalog(project, shelves))
    for case in cases:
        if (query := read_query(case["query"], index.words)).style == "words":
            candidates = [c for c in Ranking(index, query, imports).candidates(TOP) if not c.signals["is_deprecated"]]
            right = np.array([candidate.name in case["answers"] for candidate in candidates])
            if right.any():
                yield np.array([[c.signals.get(name, 0) for name in NAMES] for c in candidates], float), right


def fit(lists):
    weights, free = np.array([WEIGHTS["words"][name] for name in NAMES], float), ~np.isin(NAMES, FIXED)
    for _ in range(20):
        slope, curve = SHRINKAGE * weights, SHRINKAGE * np.eye(len(NAMES))
        for signals, right in lists:
            chances = np.exp((scores := signals @ weights) - scores.max())
            chances /= chances.sum()
            centred = signals - chances @ signals
            slope -= np.average(centred[right], axis=0, weights=chances[right])
            curve += centred.T @ (centred * chances[:, None])
        weights[free] -= 0.6 * np.linalg.solve(curve[np.ix_(free, free)], slope[free])
    return weights


def main():
    mathlib, core = load("mathlib_tuning") + load("mathlib_more_tuning"), load("tuning") + load("more_tuning")
    # Mathlib has its own lemmas on numbers and logic, which the labels of these queries do not list.
    mathlib += [case for case in core if case["answers"][0].startswith(CONTAINERS)]
    with tempfile.TemporaryDirectory() as empty:
        lists = [*shortlists(Path(sys.argv[1]), mathlib), *shortlists(Path(empty), core)]
    for name, weight in zip(NAMES, fit(lists), strict=True):
        print(f"{name:24}{weight:5.1f}")


if __name__ == "__main__":
    main()
