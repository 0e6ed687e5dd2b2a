"""A Lake project with options and a dependency."""

import pytest

from coprover.lean.errors import BadInput
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_project
from coprover.lean.validator.certificate import certify
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator, verify
from tests.projects import commit, git, lake, lake_project, tiny_mathlib
from tests.runs import coprover

SECONDS = 240
CHALLENGE = "import Mathlib.Triple\n\ntheorem goal (n : Nat) : n ≤ triple n := by\n  sorry\n"
PROOF = CHALLENGE.replace("sorry", "rw [triple_eq]; omega")
FILES = {
    "Demo.lean": "import Demo.Challenge\nimport Demo.Open\n",
    "Demo/Challenge.lean": CHALLENGE,
    "Demo/Open.lean": "import Mathlib.Triple\n"
    "theorem pending (n : Nat) : n ≤ triple n := sorry\ndef unknown : Nat := sorry\n",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    return lake_project(
        folder / "demo", FILES, options={"autoImplicit": False}, requires=[commit(tiny_mathlib(folder))]
    )


@pytest.fixture
async def lean(root):
    return await open_lean(open_project(root / "Demo/Challenge.lean"))


async def test_the_projects_options_and_modules_apply(lean, root):
    async with await Validator.open(lean, CHALLENGE, Task(), SECONDS) as validator:
        for submission, reason in [
            (PROOF + "theorem spare : n + 0 = n := rfl", "Unknown identifier `n`"),
            ("import Demo\n" + PROOF, "imports this file's own module"),
            (
                "import Demo.Open\n" + CHALLENGE.replace("sorry", "exact pending n"),
                "rests on a `sorry`, through `pending`",
            ),
            (
                "def triple (n : Nat) := n\ntheorem goal (n : Nat) : n ≤ triple n := .refl",
                "`triple` already exists in the imports",
            ),
        ]:
            verdict = await validator.judge(submission)
            assert verdict.outcome == "rejected"
            assert reason in verdict.reason
        verdict = await validator.judge(PROOF)
    certificate = certify(lean.project, validator.challenge, PROOF, verdict, False, None, "")
    assert (certificate.outcome, certificate.module) == ("proved", "Demo.Challenge")
    assert certificate.dependencies == {"mathlib": git(root.parent / "mathlib", "rev-parse", "HEAD")}


async def test_an_open_theorem_of_an_import_can_be_assumed(lean):
    text = "import Demo.Open\n" + CHALLENGE
    proof = text.replace("sorry", "exact pending n")
    _, verdict = await verify(lean, text, proof, Task(assume=("pending",)), SECONDS)
    assert (verdict.outcome, verdict.assumed) == ("conditional", ("pending",))


async def test_a_statement_on_an_imported_sorry_is_refused(lean):
    with pytest.raises(BadInput, match="rests on a `sorry` in the imported `unknown`"):
        await Validator.open(lean, "import Demo.Open\ntheorem goal : unknown = 1 := sorry", Task(), SECONDS)


async def test_a_submission_cannot_replace_an_olean_and_a_truncated_one_gives_no_verdict(lean):
    olean = lean.project.find("Mathlib.Triple").olean
    before, whole = olean.read_bytes(), olean.with_suffix(".whole")
    async with await Validator.open(lean, CHALLENGE, Task(), SECONDS) as validator:
        overwrite = f'#eval discard (IO.FS.writeFile "{olean}" "crafted").toBaseIO\n'
        assert "rests on a `sorry`" in (await validator.judge(CHALLENGE + overwrite)).reason
        assert olean.read_bytes() == before
        olean.rename(whole)
        try:
            olean.write_bytes(before[:100])
            verdict = await validator.judge(PROOF)
        finally:
            whole.replace(olean)
    assert verdict.outcome == "unjudged"
    assert "The import `Mathlib.Triple` changed" in verdict.reason


def test_files_without_imports_are_both_given_mathlib(root):
    lake(root, "build", "Mathlib")
    for name, text in (("Bare.lean", CHALLENGE), ("BareProof.lean", PROOF)):
        (root / name).write_text(text.removeprefix("import Mathlib.Triple\n"), encoding="utf-8")
    done = coprover("verify", "Bare.lean", "BareProof.lean", cwd=root)
    assert (done.returncode, done.stdout.splitlines()[:1]) == (0, ["proved: Proved `goal`."]), done.stderr


ANSWERS = """\
import Lean
register_option google.answer : String := { defValue := "always_true" }
open Lean Elab Term in
elab "answer(" given:term ")" : term <= expected => do
  let isOpen := given.raw.isOfKind ``Parser.Term.sorry && expected.isProp
  if isOpen && (← getOptions).get `google.answer "" != "postpone" then return mkConst ``True
  elabTerm given expected
"""


async def test_an_answer_that_its_library_would_read_as_true_is_a_hole(tmp_path):
    text = "import Demo\ntheorem question : answer(sorry) ↔ ∃ n : Nat, n < 0 := by\n  sorry\n"
    root = lake_project(tmp_path, {"Demo.lean": ANSWERS, "Demo/Question.lean": text})
    lean = await open_lean(open_project(root / "Demo/Question.lean"))
    _, verdict = await verify(lean, text, text.replace("sorry", "False", 1).replace("sorry", "simp"), Task(), 240)
    assert (verdict.outcome, verdict.answers) == ("proved", {"question": "False"})
