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

/-- For each declaration that the command spells out: what it leans on, and if it is named as a disproof, whether it is one. -/
def reviewOf (ruler : Ruler) (snap : Snapshot) : IO (Array Json) := do
  let env := snap.env.setExporting false
  let find (name : Name) := env.find? name <|> env.find? (mkPrivateName env name)
  let written := (commandsOf ruler snap.cmdState.scopes.head!.currNamespace snap.stx).flatMap (·.declarations)
  (written.filterMap (find ·.name.toName)).mapM fun info => do
    let (leanings, _) ← (leaningsOf (mentions env info)).toIO { fileName := "", fileMap := ruler.fileMap } { env }
    let refuted := match privateToUserName info.name with
      | .str target "disproof" => find target
      | _ => none
    return Json.mkObj [("name", shown info.name), ("leanings", toJson leanings), ("refutes", toJson (refuted.map (refutes env · info)))]

structure TrialRequest where
  place : Nat
  tactics : Array String
  /-- The limit for each. -/
  milliseconds : Nat
  /-- The tactics after one that closes the goal, with the help of nothing that is named here, are not tried. -/
  until_closed_without : Option (Array String)
deriving FromJson

structure Trial where
  error : Option String := none
  goals : List String := []
  messages : Array String := #[]
  leanings : Array Leaning := #[]
deriving ToJson

def attempt (goal : MVarId) (tactic : String) : MetaM Trial := do
  let proof ← match Parser.runParserCategory (← getEnv) `term ("by\n" ++ tactic) with
    | .ok proof => pure proof
    | .error message => return { error := ": ".intercalate (message.splitOn ": ").tail }
  -- The theorem's own thread could declare only what begins with its name.
  modifyEnv (·.unlockAsync)
  let running := withDeclNameForAuxNaming `_trial <| Elab.Tactic.run goal (Elab.Tactic.withoutRecover (Elab.Tactic.evalTactic proof[1]))
  let goals ← (running <* Elab.Term.synthesizeSyntheticMVarsNoPostponing).run' { errToSorry := false, declName? := `_trial }
  let (errors, others) := (← Core.getMessageLog).toArray.partition (·.severity == .error)
  if let some error := errors[0]? then return { error := ← error.data.toString }
  let term ← instantiateMVars (.mvar goal)
  return {
    goals := ← goals.mapM fun goal => return toString (← Widget.goalToInteractive goal).pretty
    messages := ← others.mapM (·.data.toString)
    leanings := ← if goals.isEmpty then leaningsOf term.getUsedConstants else pure #[]
    error := if goals.isEmpty && term.hasExprMVar then "The proof has holes left." else none }

/-- On a thread of its own, which is left behind if it does not stop in time. -/
def attemptWithin (milliseconds : Nat) (goal : Goal) (tactic : String) : IO Trial := do
  let cancel ← IO.CancelToken.new
  let guarded : MetaM Trial := withTheReader Core.Context ({ · with cancelTk? := cancel }) <| withCurrHeartbeats <|
    tryCatchRuntimeEx (do attempt (← goal.make) tactic) fun failure => return { error := ← failure.toMessageData.toString }
  let context := { goal.context with options := Elab.async.set goal.context.options false }
  -- Standard output carries the server's protocol.
  let task ← IO.asTask (prio := .dedicated) ((·.2) <$> IO.FS.withIsolatedStreams (context.runMetaM goal.locals guarded))
  let deadline := (← IO.monoMsNow) + milliseconds
  while !(← IO.hasFinished task) do
    if (← IO.monoMsNow) > deadline then
      cancel.set
      return { error := s!"Stopped after {milliseconds / 1000} s." }
    IO.sleep 1
  return match task.get with
    | .ok trial => trial
    | .error failure => { error := toString failure }

/-- Null if there is no goal at that place. -/
def trialsIn (ruler : Ruler) (snap : Snapshot) (request : TrialRequest) : IO Json := do
  let hole := (sorriesIn #[] snap.stx).find? (·.getPos?.any (·.byteIdx == request.place))
  let some goal := (goalsAt ruler snap.infoTree request.place hole).head? | return .null
  let mut trials := #[]
  for tactic in request.tactics do
    let trial ← attemptWithin request.milliseconds goal tactic
    trials := trials.push trial
    if let some banned := request.until_closed_without then
      let isClean := trial.leanings.all fun leaning => leaning.kind == "open" && leaning.name != "sorryAx" && !banned.contains leaning.name
      if trial.error.isNone && trial.goals.isEmpty && isClean then break
  return toJson trials
