"""The model-free prover, on the bundled problems."""

import pytest

from coprover.agent.run import protocol
from coprover.cli.commands.prove import PROBLEMS
from tests.runs import coprover, engine
from tests.test_docs import blocks

TOGETHER = (PROBLEMS / "Together.lean").read_text()
LEMMA = blocks("README.md", ["lean"])[0]
HINT = "suffices h : ∀ p, loop n p = p * factorial n by simpa using h 1\ninduction n <;> grind [loop, factorial]"


@pytest.mark.long
def test_the_demo_is_proved_without_a_key(tmp_path):
    done = coprover("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "No language model is in use" in done.stderr
    assert "Proved `Tree.height_le_size`, `Tree.mirror_mirror`, `Tree.toList_mirror`." in done.stdout


@pytest.mark.parametrize(
    "help_",
    [
        protocol.Save(base=TOGETHER, text=TOGETHER.replace("/-- The loop", f"{LEMMA}/-- The loop")),
        protocol.GiveHint(text=HINT),
    ],
    ids=["lemma", "hint"],
)
@pytest.mark.long
def test_the_second_demo_waits_for_the_person(tmp_path, help_):
    with engine(tmp_path, TOGETHER, attended=True) as run:
        stuck = run.until(lambda state: state.paused)
        assert (stuck.paused.reason, stuck.file.text) == ("stuck", TOGETHER)
        run.send(help_)
        assert run.finish().ended.outcome == "proved"


@pytest.mark.slow
def test_an_open_theorem_is_used_only_when_it_is_assumed(tmp_path):
    text = "opaque f : Nat → Nat\ntheorem fact (n : Nat) : f n = 1 := sorry\ntheorem a : f 2 = 1 := sorry\n"
    for assume, outcome in [((), "unsolved"), (("fact",), "conditional")]:
        with engine(tmp_path, text, select=("a",), assume=assume) as run:
            assert run.finish().ended.outcome == outcome


def test_it_stops_when_its_iterations_are_too_short_to_try_anything(tmp_path):
    with engine(tmp_path, turns=1) as run:
        assert "Raise --turns" in run.finish().ended.detail
