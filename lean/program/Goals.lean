/-! The goals that a command leaves open, each as `[range, goal]`. -/

open Server Server.Snapshots

def goalText (context : Elab.ContextInfo) (locals : LocalContext) (goal : MetaM MVarId) : IO String :=
  context.runMetaM locals (return toString (← Widget.goalToInteractive (← goal)).pretty)

partial def sorriesIn (found : Array Syntax) : Syntax → Array Syntax
  | node@(.atom _ word) => if word == "sorry" || word == "admit" then found.push node else found
  | node => node.getArgs.foldl sorriesIn found

/-- What a `sorry` stands for. After `<;>` that is several goals, and if Lean never reached it, none. -/
def goalsAt (ruler : Ruler) (tree : Elab.InfoTree) (hole : Syntax) : IO (List String) := do
  let some place := hole.getPos? | return []
  if let some { ctx, info := .ofTermInfo term, .. } := tree.termGoalAt? place then
    if ruler.range? term.stx == ruler.range? hole then
      return [← goalText ctx term.lctx do
        return (← Meta.mkFreshExprMVar (← instantiateMVars (term.expectedType?.getD (← Meta.inferType term.expr)))).mvarId!]
  (tree.goalsAt? ruler.fileMap place).filterMapM fun { ctxInfo, tacticInfo := step, useAfter, .. } => do
    let (mctx, goals) := if useAfter then (step.mctxAfter, step.goalsAfter) else (step.mctxBefore, step.goalsBefore)
    goals.head?.mapM (goalText { ctxInfo with mctx } {} <| pure ·)

def writtenGoals (ruler : Ruler) (snap : Snapshot) : IO (Array (Range × String)) := do
  let source := sourceOf snap.stx
  if occurrences "sorry" source + occurrences "admit" source == 0 then return #[]
  let tree := snap.infoTree
  (sorriesIn #[] snap.stx).filterMapM fun hole => do
    let goals ← goalsAt ruler tree hole
    return guard (!goals.isEmpty) *> (ruler.range? hole).map (·, "\n\n".intercalate goals)

/-- Each goal that a tactic closed with a `sorry`, as `stop` and `apply?` do. The innermost written tactic counts. -/
def admittedGoals (ruler : Ruler) (snap : Snapshot) : IO (Array (Range × String)) := do
  let admitted := snap.infoTree.foldInfo (init := ({} : NameMap (Elab.ContextInfo × Syntax))) fun context info admitted => Id.run do
    let .ofTacticInfo step := info | return admitted
    unless step.stx.getHeadInfo matches .original .. do return admitted
    let isAdmitted (goal : MVarId) := (step.mctxAfter.eAssignment.find? goal).any (·.consumeMData.getAppFn.isConstOf ``sorryAx)
    (step.goalsBefore.filter isAdmitted).foldl (·.insert ·.name ({ context with mctx := step.mctxBefore }, step.stx)) admitted
  admitted.toArray.filterMapM fun (goal, context, tactic) => (ruler.range? tactic).mapM fun range =>
    return (range, ← goalText context {} (pure ⟨goal⟩))
