import csv
import io
import json
import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from coprover.agent.journal import events
from coprover.agent.report import tables
from coprover.agent.report.figures import BatchResults, report
from tests.agent.scheduling.made import ended, lost, made_batch, proved, reply, won
from tests.runs import coprover

HINT = events.HintChanged(at=0, id=1, text="omega")


def reported(tmp_path, *batches, cancel=False):
    made = [made_batch(tmp_path / str(number), problems, cancel) for number, problems in enumerate(batches)]
    return report([BatchResults.of(batch, batch.path.name) for batch in made])


def test_one_attempt_a_problem(tmp_path):
    paused = [events.Paused(at=10, reason="person"), events.Continued(at=500)]
    problems = {
        "quick": [reply(uncached=250_000, cache_read=1_000_000, output=30_000, at=4) + proved(at=6, lines=3)],
        "slow": [paused + reply(4, at=510, tool="lean_goal") + proved(at=520, lines=9)],
        "helped": [[HINT, *won(2)]],
        "failed": [lost(10)],
        "not begun": [None],
    }
    [figures] = reported(tmp_path, problems).batches
    assert (figures.solved, figures.solved_with_help, figures.helped_attempts) == (2, 1, 1)
    assert (figures.solve_rate.estimate, figures.unfinished_attempts) == (0.4, 1)
    assert (figures.cost_usd, figures.mean_cost_usd, figures.cost_given_success_usd) == (17, 3.4, 2.5)
    [curve] = figures.curves
    assert (curve.caps_usd, curve.solved, curve.mean_cost_usd) == ([1, 4, 10], [1, 2, 2], [4 / 5, 11 / 5, 17 / 5])
    assert {kind: usd for kind, usd in figures.usd_by_kind.items() if usd} == {
        "uncached": 0.5,
        "cache_read": 0.2,
        "output": 16.3,
    }
    assert figures.cache_share == 0.8
    assert figures.tool_calls == {"edit_working_file": 3, "lean_goal": 1}
    assert (figures.seconds_to_proof.values, figures.proof_lines.values) == ([6, 30], [3, 9])
    assert "1 of its attempts are not finished" in figures.notes[0]


def test_pass_at_k_is_given_for_finished_samples(tmp_path):
    problems = {"a": [won(2), lost(1), lost(6)], "b": [lost(3), lost(3), lost(3)]}
    [figures] = reported(tmp_path, problems).batches
    assert [at.rate for at in figures.pass_at_k] == pytest.approx([1 / 6, 1 / 3, 1 / 2])
    assert [at.mean_cost_usd for at in figures.pass_at_k] == pytest.approx([3, (14 / 3 + 6) / 2, (5 + 9) / 2])
    assert [(curve.k, curve.caps_usd[0]) for curve in figures.curves] == [(1, 2), (3, 6)]


def test_cancelling_leaves_only_the_pass_at_k_that_it_does_not_bias(tmp_path):
    problems = {"a": [reply(1) + ended("stopped"), won(2), None], "b": [lost(3), lost(3), lost(3)]}
    [figures] = reported(tmp_path, problems, cancel=True).batches
    assert figures.states == {"unsolved": 3, "cancelled": 2, "proved": 1}
    assert [tuple(dict(at).values()) for at in figures.pass_at_k] == [(3, 0.5, 6, 3)]
    assert "cancelling biases it" in figures.notes[0]


def test_batches_are_compared_problem_by_problem(tmp_path):
    baseline = {f"p{n}": [won(n) if n % 2 else lost(n)] for n in range(1, 21)}
    dearer = {f"p{n}": [won(n + 1)] for n in range(20, 0, -1)} | {"extra": [lost(99)]}
    made = reported(tmp_path, baseline, dearer, {"unrelated": [won(1)]})
    [found] = made.comparisons
    assert (found.problems, found.only_batch, found.only_baseline) == (20, 10, 0)
    # Costs vary widely, but each pair differs by exactly one dollar.
    assert (found.solve_rate, found.mean_cost_usd) == ((0.5, 0.3, 0.7), (1, 1, 1))
    assert tables.notes(made) == ["2: it has no problem in common with 0."]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.long
def test_text_stays_text_in_every_form(tmp_path):
    markup, formula = "<script>alert(1)</script><b onclick=x>", '=1+1;@SUM(A1)\r\n\x1b[31m"'
    problems = {
        markup: [reply(1, tool=f"{markup}$\\frac$\x1b[2J") + proved(), lost(2)],
        formula: [reply(1) + ended("error", " -2+3"), won(1)],
    }
    folders = [made_batch(tmp_path / name, problems).path for name in ("_$\\bad$<i>", "=other")]
    done = coprover("report", *folders, "--html", "r.html", "--csv", "r.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    assert re.search(r"solved, unaided +2 \(100.0%\) +2 \(100.0%\)", done.stdout)

    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert Tags(page).tags.isdisjoint({"script", "b", "i", "onclick"})
    assert markup in Tags(page).text
    pictures = [ElementTree.fromstring(b64decode(data)) for data in re.findall(r'base64,([^"]+)"', page)]
    assert len(pictures) == 8
    assert all("_$\\bad$<i>" in "".join(picture.itertext()) for picture in pictures)

    rows = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text(encoding="utf-8-sig"))))
    assert [row["cost_usd"] for row in rows] == ["1.0", "2.0", "1.0", "1.0"] * 2
    assert (rows[6]["batch"], rows[6]["detail"]) == ("'=other", "' -2+3")
    assert rows[6]["problem"] == "'=1+1;'@SUM(A1)   [31m\""
    assert json.loads(coprover("report", folders[0], "--json", cwd=tmp_path).stdout)["batches"][0]["solved"] == 2


def test_a_folder_that_is_no_batch_is_refused(tmp_path):
    (tmp_path / "torn").mkdir()
    (tmp_path / "torn/batch.json").write_text("{")
    for arguments, complaint in {(): "no batches", ("nowhere",): "is not a batch", ("torn",): "is damaged"}.items():
        done = coprover("report", *arguments, cwd=tmp_path)
        assert (done.returncode, complaint in done.stderr) == (2, True)
