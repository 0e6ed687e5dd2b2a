"""What a verdict says, and what happens when there can be none."""

import asyncio
import hashlib
from dataclasses import replace
from functools import partial

import pytest

from coprover.lean.errors import EnvironmentFault
from coprover.lean.program import build
from coprover.lean.validator import program
from coprover.lean.validator.certificate import certify
from coprover.lean.validator.records import Task
from coprover.lean.validator.standby import Standby
from coprover.lean.validator.validator import Validator, verify

GOAL = "theorem goal (n : Nat) : n ≤ n + n := sorry\n"
PROOF = GOAL.replace("sorry", "Nat.le_add_left n n")
SECONDS = 240


async def test_a_rejection_says_what_to_do(lean):
    text = GOAL + "theorem other : 1 ≤ 2 := sorry\n"
    async with await Validator.open(lean, text, Task(), SECONDS) as validator:
        through = "axiom magic : False\ntheorem step (n : Nat) : n ≤ n + n := magic.elim\n"
        cheated = await validator.judge(through + text.replace("sorry", "step n", 1))
        weakened = await validator.judge(text.replace("(n : Nat)", "(n : Nat) (h : n = 0)"))
        misspelt = await validator.judge("import Std.Data.HashMapp\n" + text)
    assert cheated.reason.splitlines() == [
        "`goal` uses the axiom `magic`, through `step`. "
        "Only `propext`, `Classical.choice` and `Quot.sound` are allowed.",
        "`other` rests on a `sorry`. Finish that part.",
    ]
    assert weakened.reason.startswith("The statement of `goal` has changed.")
    assert weakened.reason.endswith(
        "  original:\n    ∀ (n : Nat), n ≤ n + n\n  yours:\n    ∀ (n : Nat), n = 0 → n ≤ n + n"
    )
    assert "The nearest names: `Std.Data.HashMap`" in misspelt.reason
    assert {cheated.outcome, weakened.outcome, misspelt.outcome} == {"rejected"}


async def test_running_out_of_time_is_no_verdict_and_the_next_submission_is_judged(lean):
    async with await Validator.open(lean, GOAL, Task(), SECONDS) as validator:
        validator.seconds = 1
        verdict = await validator.judge("#eval IO.sleep 1000000\n" + PROOF)
        assert (verdict.outcome, verdict.accepted) == ("unjudged", False)
        assert "more than 1 s" in verdict.reason
        validator.seconds = SECONDS
        assert (await validator.judge(PROOF)).outcome == "proved"


async def test_running_out_of_memory_is_no_verdict(lean):
    await build.build(lean)
    hog = "#eval do let r ← IO.mkRef (Array.replicate 80000000 0); IO.sleep 1000000; return (← r.get).size\n"
    _, verdict = await verify(replace(lean, memory_limit=500 << 20), GOAL, hog + PROOF, Task(), SECONDS)
    assert verdict.outcome == "unjudged"
    assert "memory limit of 500 MB" in verdict.reason


async def test_a_challenge_that_takes_too_long_is_no_fault_of_the_input(lean):
    with pytest.raises(EnvironmentFault, match="Raise --check-timeout"):
        await Validator.open(lean, "#eval IO.sleep 1000000\n" + GOAL, Task(), 0.5)


async def test_submissions_that_overlap_or_are_cancelled_get_their_own_verdicts(lean):
    async with await Validator.open(lean, GOAL, Task(), SECONDS) as validator:
        await validator.warm()
        hanging = asyncio.create_task(validator.judge("#eval IO.sleep 1000000\n" + PROOF))
        verdicts = await asyncio.gather(validator.judge(GOAL), validator.judge(PROOF))
        hanging.cancel()
        await asyncio.wait([hanging])
        verdicts.append(await validator.judge(GOAL))
    assert [verdict.outcome for verdict in verdicts] == ["rejected", "proved", "rejected"]


async def test_a_process_that_is_dropped_while_it_starts_does_not_hold_up_closing(lean):
    await build.build(lean)
    for steps in [1, 2, 3, 4, 5] * 6:
        standby = Standby()
        standby.prepare("key", partial(program.Program.start, lean, "judge", ""))
        for _ in range(steps):
            await asyncio.sleep(0)
        _, stuck = await asyncio.wait([asyncio.create_task(standby.close())], timeout=SECONDS)
        assert not stuck


async def test_a_submission_with_other_imports_is_compiled_beside_the_challenge(lean):
    _, verdict = await verify(lean, GOAL, "import Init.Omega\r\n" + PROOF, Task(), SECONDS)
    assert verdict.outcome == "proved"


async def test_a_certificate_records_what_was_checked(lean):
    text = "axiom given : 1 ≤ 2\ndef size : Nat := sorry\ntheorem goal : 1 ≤ size := sorry\n"
    proof = text.replace("sorry", "2", 1).replace("sorry", "(propext .rfl).mp given") + "theorem spare : False := sorry"
    challenge, verdict = await verify(lean, text, proof, Task(assume=("given",)), SECONDS)
    certificate = certify(lean.project, challenge, proof, verdict, True, None, "coprover verify …")
    assert certificate.model_dump(exclude={"targets", "issued", "lean_commit", "coprover_version"}) == {
        "imports": {},
        "outcome": "conditional",
        "challenge_sha256": hashlib.sha256(text.encode()).hexdigest(),
        "proof_sha256": hashlib.sha256(proof.encode()).hexdigest(),
        "axioms": ("propext",),
        "assumed": ("given",),
        "answers_to_review": {"size": "2"},
        "warnings": ("`spare` is not proved. No target uses it.",),
        "strict": False,
        "helped_by_a_person": True,
        "restated_from": None,
        "module": "Main",
        "lean_version": lean.project.toolchain.version,
        "dependencies": {},
        "check_again": "coprover verify …",
    }
    with pytest.raises(ValueError, match="this one is unjudged"):
        certify(lean.project, challenge, proof, verdict.model_copy(update={"outcome": "unjudged"}), True, None, "")


@pytest.mark.slow
async def test_the_program_works_as_older_leans_build_it(lean, monkeypatch, tmp_path):
    """They do not link it, and they have another elaborator for `do`."""
    monkeypatch.setattr(build, "LINKED_VERSIONS", ())
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path / "cache")
    source = build.source(lean.project.toolchain)
    older = source.replace("open Lean\n", "open Lean\nset_option backward.do.legacy true\n", 1)
    assert older != source
    monkeypatch.setattr(build, "source", lambda _: older)
    notices = []
    assert await build.build(lean, notices.append) == await build.build(lean, notices.append)
    assert len(notices) == 1
    async with await Validator.open(lean, GOAL, Task(), SECONDS) as validator:
        assert [(await validator.judge(text)).outcome for text in (GOAL, PROOF)] == ["rejected", "proved"]


async def test_a_lean_that_cannot_compile_the_program_is_named(lean, monkeypatch, tmp_path):
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(build, "source", lambda _: "#check removedInThisVersion")
    with pytest.raises(EnvironmentFault, match=r"(?s)does not compile with Lean 4\..*removedInThisVersion"):
        await Validator.open(lean, GOAL, Task(), SECONDS)
