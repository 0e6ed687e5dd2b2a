/-! Lean's own file worker, with three more requests. It runs the model's code, so no verdict rests on its answers. -/

open Server Server.Snapshots

/-- The commands that a request is about: those that overlap these bytes. -/
structure Window where
  start : Nat
  stop : Nat
deriving FromJson

/-- What a command came to once it was elaborated. Other commands are named by the offset at which they end. -/
structure Facts where
  stop : Nat
  declares : Array String
  has_sorry : Bool
  axioms : Array String
  /-- The commands whose constants the kernel needs for it, or whose notation it is written in. -/
  uses : Array Nat
  /-- Those of them that its statements need. -/
  rests_on : Array Nat
  /-- The commands that declare a name which it spells out. -/
  names : Array Nat
deriving ToJson

def isIn (window : Window) (snap : Snapshot) : Bool :=
  snap.stx.getPos?.any (·.byteIdx ≤ window.stop) && window.start ≤ snap.endPos.byteIdx

def commandsIn (ruler : Ruler) (snaps : Array Snapshot) (window : Window) : IO Json :=
  return toJson <| (snaps.filter (isIn window)).flatMap fun snap => commandsOf ruler snap.cmdState.scopes.head!.currNamespace snap.stx

/-- The first command after which the constant exists. -/
partial def ownerOf (snaps : Array Snapshot) (name : Name) (low := 0) (high := snaps.size - 1) : Nat :=
  if high ≤ low then low else
  let middle := (low + high) / 2
  if snaps[middle]?.any (·.env.lookUp name |>.isSome) then ownerOf snaps name low middle else ownerOf snaps name (middle + 1) high

partial def foldSyntax (step : σ → Syntax → σ) (state : σ) (node : Syntax) : σ :=
  node.getArgs.foldl (foldSyntax step) (step state node)

def factsIn (ruler : Ruler) (snaps : Array Snapshot) (window : Window) : IO Json := do
  let some env := snaps.back?.map (·.env.setExporting false) | return toJson (#[] : Array Facts)
  let own : NameMap (Nat × ConstantInfo) := env.constants.foldStage2 (fun own name info => own.insert name (ownerOf snaps name, info)) {}
  -- Lean makes equations and matchers where they are first wanted, and would make them elsewhere too.
  let isShared (name : Name) := isReservedName env name || (privateToUserName name).isInternalDetail
  let mut made : Array (Array ConstantInfo) := snaps.map fun _ => #[]
  let mut spelled : Std.HashMap Name (Array Nat) := {}
  for (name, index, info) in own do
    unless isShared name do
      made := made.modify index (·.push info)
      let last := name.components.getLast!
      spelled := spelled.insert last ((spelled.getD last #[]).push index)
  let stops := snaps.map fun snap => (ruler.range? snap.stx).elim 0 (·.2)
  let mut found := #[]
  for snap in snaps, constants in made, stop in stops do
    unless isIn window snap do continue
    let isHere (name : Name) := (own.find? name).any fun (index, _) => stops[index]! == stop
    let inside (name : Name) := guard (isHere name || own.contains name && isShared name) *> (env.lookUp name).map (mentions env)
    let reached := frontier inside (constants.map (·.name))
    let (kinds, words) := foldSyntax (state := (#[], ({} : NameSet))) (node := snap.stx) fun (kinds, words) node => match node with
      | .ident _ _ name _ => (kinds, name.components.foldl (·.insert ·) words)
      | .node _ kind _ => (if own.contains kind then kinds.push kind else kinds, words)
      | _ => (kinds, words)
    let earlier (indices : Array Nat) := (indices.map (stops[·]!)).filter (· < stop) |>.toList.eraseDups.toArray
    let written := constants.filter fun info => !isNotation info && !info.name.hasMacroScopes &&
      !(prefixes (privateToUserName info.name)).tail.any fun outer => constants.any (privateToUserName ·.name == outer)
    let asking : CoreM (Array Name) := constants.flatMapM (collectAxioms ·.name)
    let (axioms, _) ← asking.toIO { fileName := "", fileMap := ruler.fileMap } { env }
    let owners (names : Array Name) := earlier (names.filterMap fun name => (own.find? name).map (·.1))
    found := found.push {
      stop, declares := written.map (shown ·.name), has_sorry := reached.contains ``sorryAx
      axioms := axioms.toList.eraseDups.toArray.map shown
      uses := owners (reached ++ kinds), rests_on := owners (frontier inside (constants.flatMap (·.type.getUsedConstants)))
      names := earlier (words.toArray.flatMap (spelled.getD · #[])) : Facts }
  return toJson found

/-- Each `sorry` that is written, and each goal that a tactic closed with one, as `[range, goal]`.
The innermost tactic that was written counts. -/
def admittedIn (ruler : Ruler) (snaps : Array Snapshot) (window : Window) : IO Json := do
  let mut found : Array (Range × String) := #[]
  for snap in snaps.filter (isIn window) do
    let admitted := snap.infoTree.foldInfo (init := ({} : NameMap (Elab.ContextInfo × Syntax))) fun context info admitted => Id.run do
      let .ofTacticInfo step := info | return admitted
      unless step.stx.getHeadInfo matches .original .. do return admitted
      let isAdmitted (goal : MVarId) := (step.mctxAfter.eAssignment.find? goal).any (·.consumeMData.getAppFn.isConstOf ``sorryAx)
      (step.goalsBefore.filter isAdmitted).foldl (·.insert ·.name ({ context with mctx := step.mctxBefore }, step.stx)) admitted
    for (goal, context, tactic) in admitted do
      if let some range := ruler.range? tactic then found := found.push (range, (← context.ppGoals [⟨goal⟩]).pretty)
  let holes := (snaps.filter (isIn window)).flatMap fun snap => (commandsOf ruler .anonymous snap.stx).flatMap (·.holes)
  return Json.mkObj [("holes", toJson holes), ("goals", toJson found)]

def answering (answer : Ruler → Array Snapshot → Window → IO Json) : RequestHandler where
  fileSource _ := .ok ""
  handle parameters := do
    let window ← RequestM.parseRequestParams Window parameters
    let document ← RequestM.readDoc
    RequestM.mapTaskCostly (document.cmdSnaps.waitUntil (window.stop < ·.endPos.byteIdx)) fun (snaps, _) => do
      let result ← answer (.of document.meta.text) snaps.toArray window
      return { response? := result, serialized := result.compress, isComplete := true }

def serve : IO UInt32 := do
  for (method, answer) in [("commands", commandsIn), ("facts", factsIn), ("admitted", admittedIn)] do
    requestHandlers.modify (·.insert s!"$/coprover/{method}" (answering answer))
  unsafe enableInitializersExecution
  FileWorker.workerMain (({} : Options).set `server.reportDelayMs (0 : Nat))
