from itertools import pairwise

import pytest

from coprover.agent.scheduling.tally import Tallier
from tests.runs import edit, engine, submit
from tests.scripted import ScriptedServer

TEXT = "theorem goal (n : Nat) : n ≤ n + n := by\n  sorry\n\ntheorem other : False := sorry\n\n#check broken\n"
PROOFS = {
    "syntax error": ["exact (", "frobnicate", "exact fun =>"],
    "name error": ["exact Nat.no_such_lemma", "exact nothing", "exact n.nothing"],
    "tactic failure": ["rfl", "exact Nat.le_refl n", "rw [Nat.mul_comm]"],
    "unsolved goals": ["skip"],
    "sorry remains": ["cases n <;> sorry"],
}


@pytest.mark.slow
def test_real_errors_fall_into_the_papers_categories(tmp_path):
    proofs = ["sorry", *(proof for proofs in PROOFS.values() for proof in proofs), "omega"]
    edits = [edit(f"by\n  {old}\n", f"by\n  {new}\n") for old, new in pairwise(proofs)]
    script = [edit("theorem goal", "import Nope\ntheorem goal"), *edits, submit()]
    with ScriptedServer(script) as server, engine(tmp_path, TEXT, server, select=("goal",)) as run:
        state = run.finish()
    tally = Tallier(state.settings).read(run.run)
    assert tally.first_errors == {"bad import": 1} | {category: len(proofs) for category, proofs in PROOFS.items()}
    assert (tally.state, tally.tools) == ("proved", {"edit_working_file": 13, "submit_working_file": 1})
