"""Search quality beside plain BM25, and query times on an index enlarged to Mathlib's size.

python -m benchmarks.search [--held-out] [--misses] [--cold]

The queries are model-labelled. Ranking was tuned on `tuning` and `more_tuning`. `sampled` was written afterwards, for
120 theorems drawn at random from the short, often used ones of `Init` about numbers, collections and logic.
"""

import argparse
import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from coprover.agent.settings.settings import Settings
from coprover.lean.project.project import open_folder
from coprover.lean.project.toolchain import cache_folder
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.searcher import Searcher
from coprover.lean.search.shelves import find_shelves
from coprover.lean.search.words import name_words

TOP = 6
ENLARGED = 400_000
PATTERNS = [
    "List.map",
    '"add"',
    'Nat.gcd, "dvd"',
    "_ + _ = _ + _",
    "?a * ?a",
    "?a + ?b = ?b + ?a",
    "_ * (_ ^ _)",
    "List.replicate (_ + _) _",
    "(?a → ?b) → List ?a → List ?b",
    "⊢ _ < _ → _ ≤ _",
    "⊢ _ = _",
    "⊢ (_ ++ _).length = _",
    "?a - ?b + ?b = ?a",
    "0 < ?n → _ % ?n < ?n",
    "⊢ ?a ≤ ?a",
    "_ ∣ _, _ % _",
    "List ?a → ?a",
]
VAGUE_PATTERNS = ["?f (?f ?a) = ?a", "?f ?a ?b = ?f ?b ?a", "⊢ ?a = ?b → ?b = ?a", "⊢ ?a < ?b → ?b < ?a"]
"""These have nothing that the index can narrow by, and few matches."""


def load(name):
    lines = (Path(__file__).with_name("search_queries") / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def plain_bm25(shelf):
    """SQLite's own ranking over name words, statement and docstring."""
    table = sqlite3.connect(":memory:")
    table.execute("CREATE VIRTUAL TABLE texts USING fts5(name UNINDEXED, text)")
    with closing(sqlite3.connect(shelf.database)) as index:
        rows = index.execute("SELECT name, signature, doc FROM declarations WHERE kind != 'deprecated'")
        table.executemany(
            "INSERT INTO texts VALUES (?, ?)", ((n, " ".join([*name_words(n), s, d])) for n, s, d in rows)
        )

    def search(query):
        words = " OR ".join(f'"{word}"' for word in {*name_words(query), *re.findall(r"\w+", query)})
        found = table.execute("SELECT name FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?", (words or '""', TOP))
        return [name for (name,) in found]

    return search


def report_quality(name, searcher, baseline, show_misses):
    outcomes = defaultdict(list)
    for case in load(name):
        ours = [hit.name for hit in searcher.explore(case["query"], [], TOP).hits]
        right = [not set(names).isdisjoint(case["answers"]) for names in (ours, baseline(case["query"]))]
        outcomes[case["style"]].append(right)
        if show_misses and not right[0]:
            print(f"  missed {case['answers'][0]} for {case['query']!r}: {' '.join(ours)}")
    outcomes["all"] = [right for rows in outcomes.values() for right in rows]
    print(f"\n{name}: a right answer in the top {TOP}")
    for style, rows in outcomes.items():
        ours, plain = map(sum, zip(*rows, strict=True))
        print(f"  {style:10} {ours:3} of {len(rows):3} ({ours / len(rows):4.0%})   plain BM25 {plain / len(rows):4.0%}")


def enlarge(shelf, folder):
    """Copies of the toolchain's index as further packages. Every word is as common as before, in more declarations."""
    with closing(sqlite3.connect(shelf.database)) as original:
        (size,) = original.execute("SELECT count(*) FROM declarations").fetchone()
        shelves = [shelf]
        while len(shelves) * size < ENLARGED:
            prefix, file = f"Copy{len(shelves)}.", folder / f"copy{len(shelves)}.sqlite"
            with closing(sqlite3.connect(file)) as copy:
                original.backup(copy)
                copy.execute("UPDATE modules SET name = ? || name", (prefix,))
                copy.commit()
            shelves.append(replace(shelf, database=file, stamps={prefix + m: s for m, s in shelf.stamps.items()}))
    return shelves, len(shelves) * size


def report_speed(project, shelves, size):
    cases = load("tuning") + load("more_tuning")
    work = {
        style: ("explore", [c["query"] for c in cases if c["style"] == style])
        for style in ("prose", "keywords", "formula")
    }
    work["nearest"] = ("nearest", [case["query"] for case in cases if case["style"] == "near-name"])
    work["loogle"] = ("loogle", PATTERNS)
    work["vague"] = ("loogle", VAGUE_PATTERNS)
    start = time.process_time()
    searcher = Searcher(Catalog(project, shelves))
    print(f"\n{size:,} declarations, opened in {1000 * (time.process_time() - start):.0f} ms. CPU ms a query:")
    for label, (method, queries) in work.items():
        times = []
        for query in queries:
            start = time.process_time()
            getattr(searcher, method)(query, [], TOP)
            times.append(1000 * (time.process_time() - start))
        print(f"  {label:10} median {statistics.median(times):5.1f}   worst {max(times):5.1f}")


def time_command(folder, cache):
    command = [Path(sys.executable).with_name("coprover"), "search", "the length of a reversed list"]
    start = time.monotonic()
    subprocess.run(command, cwd=folder, env=os.environ | cache, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def empty_cache(folder):
    """The environment for a cache that has Lean, and no index."""
    (folder / "coprover").mkdir()
    for kept in cache_folder().iterdir():
        if kept.name != "search":
            (folder / "coprover" / kept.name).symlink_to(kept)
    return {"XDG_CACHE_HOME": str(folder)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="also score the held-out queries; never tune on them")
    parser.add_argument("--misses", action="store_true", help="show the tuning queries that fail")
    parser.add_argument("--cold", action="store_true", help="also time a first search, which indexes the toolchain")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if options.cold:
            print(f"`coprover search` with no index: {time_command(scratch, empty_cache(scratch)):.0f} s")
        _, *warm = (time_command(scratch, {}) for _ in range(8))
        print(f"`coprover search` with the index: {statistics.median(warm):.2f} s")
        project = open_folder(scratch)
        (shelf,) = find_shelves(project, cache_folder() / "search", Settings().index_modules)
        searcher, baseline = Searcher(Catalog(project, [shelf])), plain_bm25(shelf)
        for name in ("tuning", "more_tuning"):
            report_quality(name, searcher, baseline, options.misses)
        for name in ("held_out", "sampled") * options.held_out:
            report_quality(name, searcher, baseline, show_misses=False)
        report_speed(
            project, [shelf], sum(module.size for module in Catalog(project, [shelf]).stocks[0].modules.values())
        )
        report_speed(project, *enlarge(shelf, scratch))


if __name__ == "__main__":
    main()
