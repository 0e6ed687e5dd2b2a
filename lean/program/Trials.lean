/-! What a proof leans on, and what tactics would make of a goal. Neither changes the document. -/

/-- An open theorem or an axiom that a proof uses, itself or through the file's other declarations. -/
structure Leaning where
  name : String
  /-- `open`, `axiom` or `native`. -/
  kind : String
  is_imported : Bool
deriving ToJson

def leaningsOf (used : Array Name) : CoreM (Array Leaning) := do
  let env ← getEnv
  let isImported (name : Name) := (env.getModuleIdxFor? name).isSome
  let inside (name : Name) := do
    let info ← guard (!isImported name) *> env.find? name
    let used := mentions env info
    guard (!info matches .axiomInfo _ && !used.contains ``sorryAx) *> some used
  (frontier inside used).filterMapM fun name => do
    let some culprit := (← collectAxioms name).find? (!standardAxioms.contains ·) | return none
    let kind := if culprit == ``sorryAx then "open"
      else if isNativeAxiom culprit || nativeConstants.contains culprit || culprit == `Lean.trustCompiler then "native" else "axiom"
    return some { name := shown (if kind == "axiom" then culprit else name), kind, is_imported := isImported name }

def findWritten (env : Environment) (name : Name) := env.find? name <|> env.find? (mkPrivateName env name)

def writtenConstants (ruler : Ruler) (snap : Snapshot) : Array ConstantInfo :=
  let written := (commandsOf ruler snap.cmdState.scopes.head!.currNamespace snap.stx).flatMap (·.declarations)
  written.filterMap (findWritten (snap.env.setExporting false) ·.name.toName)

/-- Each as `[theorem, hypothesis]`. Neither the proof nor the rest of the statement mentions it. -/
def unusedHypotheses (ruler : Ruler) (snap : Snapshot) : IO (Array (String × String)) :=
  (writtenConstants ruler snap).flatMapM fun info => do
    let .thmInfo { type, value, .. } := info | return #[]
    let asking : MetaM _ := Meta.forallTelescope type fun binders conclusion => do
      let parts := (← binders.mapM Meta.inferType) ++ #[conclusion, value.beta binders]
      binders.filterMapM fun binder => do
        let declared ← binder.fvarId!.getDecl
        let isNamed := !declared.userName.hasMacroScopes
        return guard (isNamed && !parts.any (·.containsFVar binder.fvarId!) && (← Meta.isProp declared.type)) *>
          some (shown info.name, toString declared.userName)
    return (← asking.run'.toIO { fileName := "", fileMap := ruler.fileMap } { env := snap.env.setExporting false }).1

/-- For each declaration that the command spells out: what it leans on, and if it is named as a disproof, whether it is one. -/
def reviewOf (ruler : Ruler) (snap : Snapshot) : IO (Array Json) := do
  let env := snap.env.setExporting false
  (writtenConstants ruler snap).mapM fun info => do
    let (leanings, _) ← (leaningsOf (mentions env info)).toIO { fileName := "", fileMap := ruler.fileMap } { env }
    let refuted := match privateToUserName info.name with
      | .str target "disproof" => findWritten env target
      | _ => none
    return Json.mkObj [("name", shown info.name), ("leanings", toJson leanings), ("refutes", toJson (refuted.map (refutes env · info)))]

structure TrialRequest where
  place : Nat
  tactics : Array String
  /-- The limits for each. -/
  milliseconds : Nat
  heartbeats : Option Nat
  /-- The tactics after one that closes the goal, with the help of nothing that is named here, are not tried. -/
  until_closed_without : Option (Array String)
deriving FromJson

structure Trial where
  error : Option String := none
  goals : List String := []
  messages : Array String := #[]
  leanings : Array Leaning := #[]
deriving ToJson

def attempt (owner : Option Name) (goal : MVarId) (tactic : String) : MetaM Trial := do
  let proof ← match Parser.runParserCategory (← getEnv) `term ("by\n" ++ tactic) with
    | .ok proof => pure proof
    | .error message => return { error := ": ".intercalate (message.splitOn ": ").tail }
  let running := withDeclNameForAuxNaming `_trial <| Elab.Tactic.run goal (Elab.Tactic.withoutRecover (Elab.Tactic.evalTactic proof[1]))
  let goals ← (running <* Elab.Term.synthesizeSyntheticMVarsNoPostponing).run' { errToSorry := false, declName? := `_trial }
  let (errors, others) := (← Core.getMessageLog).toArray.partition (·.severity == .error)
  if let some error := errors[0]? then return { error := ← error.data.toString }
  let term ← instantiateMVars (.mvar goal)
  if owner.any term.getUsedConstants.contains then return { error := "It uses the very theorem that is being proved." }
  return {
    goals := ← goals.mapM fun goal => return toString (← Widget.goalToInteractive goal).pretty
    messages := ← others.mapM (·.data.toString)
    leanings := ← if goals.isEmpty then leaningsOf term.getUsedConstants else pure #[]
    error := if goals.isEmpty && term.hasExprMVar then "The proof has holes left." else none }

/-- On a thread of its own, which is left behind if it does not stop in time. -/
def attemptWithin (request : TrialRequest) (goal : Goal) (tactic : String) : IO Trial := do
  let cancel ← IO.CancelToken.new
  let trial : MetaM Trial := do
    for opened in ← getOpenDecls do
      if let .simple name _ := opened then activateScoped name
    attempt goal.context.parentDecl? (← goal.make) tactic
  let limited (context : Core.Context) :=
    { context with cancelTk? := cancel, maxHeartbeats := request.heartbeats.getD (maxHeartbeats.get goal.context.options) * 1000 }
  let guarded : MetaM Trial := withTheReader Core.Context limited <| withCurrHeartbeats <|
    tryCatchRuntimeEx trial fun failure => return { error := ← failure.toMessageData.toString }
  let context := { goal.context with options := Elab.async.set goal.context.options false }
  -- Standard output carries the server's protocol.
  let task ← IO.asTask (prio := .dedicated) ((·.2) <$> IO.FS.withIsolatedStreams (context.runMetaM goal.locals guarded))
  let deadline := (← IO.monoMsNow) + request.milliseconds
  while !(← IO.hasFinished task) do
    if (← IO.monoMsNow) > deadline then
      cancel.set
      return { error := s!"Stopped after {request.milliseconds / 1000} s." }
    IO.sleep 1
  return match task.get with
    | .ok trial => trial
    | .error failure => { error := toString failure }

/-- A goal comes with the environment after its command, in which a search would find the theorem itself. That one is
kept only if the goal mentions something that the command has made, such as a `match`. -/
def Goal.within (goal : Goal) (before : Environment) : IO Goal := do
  let used ← goal.context.runMetaM goal.locals do
    let declared ← (← goal.make).getDecl
    let parts := declared.lctx.foldl (fun parts each => (parts.push each.type).push (each.value?.getD each.type)) #[declared.type]
    return (← instantiateMVars (mkAppN (.sort 0) parts)).getUsedConstants
  let env := if used.all (before.setExporting false).contains then before else goal.context.env.unlockAsync
  return { goal with context := { goal.context with env } }

/-- Null if there is no goal at that place. -/
def trialsIn (ruler : Ruler) (before : Environment) (snap : Snapshot) (request : TrialRequest) : IO Json := do
  let hole := (sorriesIn #[] snap.stx).find? (·.getPos?.any (·.byteIdx == request.place))
  let some goal := (goalsAt ruler snap.infoTree request.place hole).head? | return .null
  let goal ← goal.within before
  let mut trials := #[]
  for tactic in request.tactics do
    let trial ← attemptWithin request goal tactic
    trials := trials.push trial
    if let some banned := request.until_closed_without then
      let isClean := trial.leanings.all fun leaning => leaning.kind == "open" && leaning.name != "sorryAx" && !banned.contains leaning.name
      if trial.error.isNone && trial.goals.isEmpty && isClean then break
  return toJson trials
