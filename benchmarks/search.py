"""Search quality beside plain BM25, the precision of nearest names, and query times on an enlarged index.

python -m benchmarks.search [--mathlib PROJECT] [--held-out] [--misses] [--times]

The queries are model-labelled. Ranking was tuned on the files with `tuning` in their names. `sampled` is for 120
theorems drawn at random from the short, often used ones of `Init`. Most of Mathlib's are for theorems drawn at random
from the short ones that it uses or documents, leaving out those that only serve its own machinery.
`mathlib_held_out` was written before the tuning, and `mathlib_late` after it.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from coprover.agent.settings.settings import Settings
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_folder
from coprover.lean.project.toolchain import cache_folder
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.library import Library
from coprover.lean.search.searcher import Searcher
from coprover.lean.search.shelves import find_shelves
from coprover.lean.search.words import name_words

TOP = 6
SIZES = (200_000, 400_000, 800_000)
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


def indexed(folder):
    """The project in `folder` and its shelves, once they are indexed, and the imports of a file that sees Mathlib."""

    async def wait():
        library = Library(await open_lean(project), toolchain_modules=Settings().index_modules)
        try:
            await library.wait_indexed()
        finally:
            await library.close()

    project = open_folder(folder)
    asyncio.run(wait())
    shelves = find_shelves(project, cache_folder() / "search", Settings().index_modules)
    return project, shelves, [module for shelf in shelves if shelf.package.name == "mathlib" for module in shelf.stamps]


def plain_bm25(shelves):
    """SQLite's own ranking over name words, statement and docstring."""
    table = sqlite3.connect(":memory:")
    table.execute("CREATE VIRTUAL TABLE texts USING fts5(name UNINDEXED, text)")
    for shelf in (shelf for shelf in shelves if shelf.stamps):
        with closing(sqlite3.connect(shelf.database)) as index:
            rows = index.execute("SELECT name, signature, doc FROM declarations WHERE kind != 'deprecated'")
            texts = ((name, " ".join([*name_words(name), signature, doc])) for name, signature, doc in rows)
            table.executemany("INSERT INTO texts VALUES (?, ?)", texts)

    def search(query):
        words = " OR ".join(f'"{word}"' for word in {*name_words(query), *re.findall(r"\w+", query)})
        found = table.execute("SELECT name FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?", (words or '""', TOP))
        return [name for (name,) in found]

    return search


def report_quality(name, searcher, imports, baseline, show_misses):
    outcomes = defaultdict(list)
    for case in load(name):
        ours = [hit.name for hit in searcher.explore(case["query"], imports, TOP).hits]
        right = [not set(names).isdisjoint(case["answers"]) for names in (ours, baseline(case["query"]))]
        outcomes[case["style"]].append(right)
        if show_misses and not right[0]:
            print(f"  missed {case['answers'][0]} for {case['query']!r}: {' '.join(ours)}")
    outcomes["all"] = [right for rows in outcomes.values() for right in rows]
    print(f"\n{name}: a right answer in the top {TOP}")
    for style, rows in outcomes.items():
        ours, plain = map(sum, zip(*rows, strict=True))
        print(f"  {style:10} {ours:3} of {len(rows):3} ({ours / len(rows):4.0%})   plain BM25 {plain / len(rows):4.0%}")


def report_nearest(name, searcher, imports, show_misses):
    cases, offered, right, helped, quiet = load(name), 0, 0, 0, 0
    for case in cases:
        names = [hit.name for hit in searcher.nearest(case["query"], imports, 3).hits]
        good = sum(name in case["answers"] for name in names)
        offered, right, helped = offered + len(names), right + good, helped + bool(good)
        quiet += not (names or case["answers"])
        if show_misses and (good < len(names) or (case["answers"] and not good)):
            print(f"  for {case['query']}: {' '.join(names)}")
    answerable = sum(bool(case["answers"]) for case in cases)
    print(f"\n{name}: {right} of the {offered} names offered are right ({right / offered:.0%})")
    print(
        f"  a right one for {helped} of {answerable}; none for {quiet} of the {len(cases) - answerable} that have none"
    )


def enlarged(shelves, folder):
    """The shelves and their size, then the same with copies of the last large one, for each of `SIZES`.

    Every word is as common as before, in more declarations.
    """
    sizes = {shelf.database: _size(shelf) for shelf in shelves if shelf.stamps}
    original = [shelf for shelf in shelves if sizes.get(shelf.database, 0) > 20_000][-1]
    shelves, size = list(shelves), sum(sizes.values())
    for wanted in (0, *SIZES):
        while size < wanted:
            prefix, file = f"Copy{len(shelves)}.", folder / f"copy{len(shelves)}.sqlite"
            with closing(sqlite3.connect(original.database)) as source, closing(sqlite3.connect(file)) as copy:
                source.backup(copy)
                copy.execute("UPDATE modules SET name = ? || name", (prefix,))
                copy.commit()
            stamps = {prefix + module: stamp for module, stamp in original.stamps.items()}
            shelves.insert(1, replace(original, database=file, stamps=stamps))
            size += sizes[original.database]
        yield shelves, size


def _size(shelf):
    with closing(sqlite3.connect(shelf.database)) as index:
        return index.execute("SELECT count(*) FROM declarations").fetchone()[0]


def report_speed(project, shelves, size):
    cases = load("tuning") + load("more_tuning")[::3] + (load("mathlib_tuning")[::3] if project.root else [])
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mathlib", type=Path, metavar="PROJECT", help="a project in which Mathlib is built")
    parser.add_argument("--held-out", action="store_true", help="also score the held-out queries; never tune on them")
    parser.add_argument("--misses", action="store_true", help="show the tuning queries that fail")
    parser.add_argument("--times", action="store_true", help="also time queries, at several sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        project, shelves, imports = indexed(options.mathlib or Path(temporary))
        searcher, baseline = Searcher(Catalog(project, shelves)), plain_bm25(shelves)
        prefix = "mathlib_" if options.mathlib else ""
        for name in ("tuning", "more_tuning"):
            report_quality(prefix + name, searcher, imports, baseline, options.misses)
        if options.mathlib:
            report_nearest("mathlib_names_tuning", searcher, imports, options.misses)
        if options.held_out:
            for name in ("mathlib_held_out", "mathlib_late", "sampled") if options.mathlib else ("held_out", "sampled"):
                report_quality(name, searcher, imports, baseline, show_misses=False)
            if options.mathlib:
                report_nearest("mathlib_names_held_out", searcher, imports, show_misses=False)
        for larger, size in enlarged(shelves, Path(temporary)) if options.times else ():
            report_speed(project, larger, size)


if __name__ == "__main__":
    main()
