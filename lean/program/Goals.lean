/-! The goals that a command leaves open, each as `[range, goal]`. -/

open Server Server.Snapshots

structure Goal where
  context : Elab.ContextInfo
  locals : LocalContext := {}
  make : MetaM MVarId

def Goal.text (goal : Goal) : IO String :=
  goal.context.runMetaM goal.locals (return toString (← Widget.goalToInteractive (← goal.make)).pretty)

partial def sorriesIn (found : Array Syntax) : Syntax → Array Syntax
  | node@(.atom _ word) => if word == "sorry" || word == "admit" then found.push node else found
  | node => node.getArgs.foldl sorriesIn found

/-- The first goal at a place, or what a `sorry` there stands for. After `<;>` that is several, and if Lean never reached it, none. -/
def goalsAt (ruler : Ruler) (tree : Elab.InfoTree) (place : Nat) (hole : Option Syntax) : List Goal := Id.run do
  if let some { ctx, info := .ofTermInfo term, .. } := tree.termGoalAt? ⟨place⟩ then
    if hole.any (ruler.range? term.stx == ruler.range? ·) then
      let make := return (← Meta.mkFreshExprMVar (← instantiateMVars (term.expectedType?.getD (← Meta.inferType term.expr)))).mvarId!
      return [{ context := ctx, locals := term.lctx, make }]
  (tree.goalsAt? ruler.fileMap ⟨place⟩).filterMap fun { ctxInfo, tacticInfo := step, useAfter, .. } =>
    let (mctx, goals) := if useAfter then (step.mctxAfter, step.goalsAfter) else (step.mctxBefore, step.goalsBefore)
    goals.head?.map ({ context := { ctxInfo with mctx }, make := pure · })

def writtenGoals (ruler : Ruler) (snap : Snapshot) : IO (Array (Range × String)) := do
  let source := sourceOf snap.stx
  if occurrences "sorry" source + occurrences "admit" source == 0 then return #[]
  let tree := snap.infoTree
  (sorriesIn #[] snap.stx).filterMapM fun hole => do
    let goals ← (goalsAt ruler tree (hole.getPos?.getD 0).byteIdx (some hole)).mapM Goal.text
    return guard (!goals.isEmpty) *> (ruler.range? hole).map (·, "\n\n".intercalate goals)

/-- Each goal that a tactic closed with a `sorry`, as `stop` and `apply?` do. The innermost written tactic counts. -/
def admittedGoals (ruler : Ruler) (snap : Snapshot) : IO (Array (Range × String)) := do
  let admitted := snap.infoTree.foldInfo (init := ({} : NameMap (Elab.ContextInfo × Syntax))) fun context info admitted => Id.run do
    let .ofTacticInfo step := info | return admitted
    unless step.stx.getHeadInfo matches .original .. do return admitted
    let isAdmitted (goal : MVarId) := (step.mctxAfter.eAssignment.find? goal).any (·.consumeMData.getAppFn.isConstOf ``sorryAx)
    (step.goalsBefore.filter isAdmitted).foldl (·.insert ·.name ({ context with mctx := step.mctxBefore }, step.stx)) admitted
  admitted.toArray.filterMapM fun (goal, context, tactic) => (ruler.range? tactic).mapM fun range =>
    return (range, ← Goal.text { context, make := pure ⟨goal⟩ })
