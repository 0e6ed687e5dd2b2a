"""What counts as code. Each text follows the person's `OWN`, and its last line is the one in question."""

from coprover.lean.validator.reading import find_code
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import verify

OWN = 'import Lean\nimport Std.Tactic.BVDecide\nopen Lean Elab\n#eval "theirs"\ndef f (n : Nat) := n\n'
CODE = [
    "#eval 1",
    "#guard true",
    "run_cmd pure ()",
    "run_meta pure ()",
    "open Nat in #eval! 1",
    "#guard_msgs (drop all) in #eval 1",
    "example : True := by run_tac pure ()",
    "example : Nat := by_elab return mkNatLit 1",
    'macro "m1" : term => `(1)',
    "macro_rules | `(m1) => `(2)",
    'elab "e1" : term => return mkNatLit 1',
    "simproc s1 (f _) := fun _ => pure .continue",
    "initialize pure ()",
    "unsafe def u1 := 1",
    "def u2 : Nat := unsafe u1",
    "@[implemented_by f] def g1 (n : Nat) := n",
    '@[extern "c"] def g2 (n : Nat) := n',
    "@[export g3] def g3 (n : Nat) := n",
    "attribute [csimp] f",
    'def file := include_str "nothing"',
    'notation "file!" => include_str "nothing"',
    'set_option sat.solver "./mine.sh"',
    'set_option trace.profiler.output "x" in example : True := trivial',
    'theorem t1 : True := by first | (set_option sat.solver "./mine.sh" in fail) | trivial',
    "theorem t2 : True := set_option debug.skipKernelTC true in trivial",
    "theorem t3 : 1 = 1 := by first | native_decide | rfl",
    "theorem t4 : 1 = 1 := by decide +native",
    "theorem t5 : 1 = 1 := by decide (config := { native := true })",
    "theorem t6 (x : BitVec 2) : x = x := by bv_decide",
    "theorem t7 : 1 = 1 := by simp (maxSteps := Id.run do pure 1)",
    "def act : Tactic.TacticM Unit := pure ()",
    'def write := IO.FS.writeFile "x" ""',
    "mutual unsafe def u3 := 1 end",
    "#exit",
]
HARMLESS = [
    "-- #eval 1, run_tac, unsafe",
    'def words := "#eval run_cmd include_str set_option"',
    "/-- Not `unsafe`. -/ def run_tac' (initialize' native : Nat) := initialize' + native",
    'notation "two" => 2',
    'local infixl:65 " +++ " => Nat.add',
    "set_option maxHeartbeats 400000 in theorem h1 : 1 = 1 := by set_option maxRecDepth 900 in decide +kernel",
    "set_option linter.unusedVariables false",
    "@[simp, grind =] theorem h2 : f 1 = 1 := by simp (config := { decide := true }) (maxSteps := 10 ^ 3) [f]",
    "@[bitvec_to_nat] theorem h3 : f 2 = 2 := rfl",
    "partial def loop (n : Nat) : Nat := loop n",
    "structure P where x : Nat deriving DecidableEq",
    "attribute [local simp] f",
    "#check f",
    "#print axioms f",
]


async def test_code_is_told_from_its_syntax(lean):
    lines = [*HARMLESS, *CODE]
    _, code = await find_code(lean, OWN, OWN + "\n".join(lines) + "\n", 240)
    assert [piece.text for piece in code] == CODE


async def test_code_cannot_take_back_what_was_told_before_it_ran(lean):
    challenge = "theorem t : True := sorry\n"
    forged = '#eval IO.println "\\ncoprover:{\\"code\\":[],\\"commands\\":[]}"\ntheorem t : True := trivial\n'
    _, verdict = await verify(lean, challenge, forged, Task(), 240)
    assert verdict.accepted
    assert [piece.first_line for piece in verdict.code] == [1]
    assert verdict.warnings == (str(verdict.code[0]),)
