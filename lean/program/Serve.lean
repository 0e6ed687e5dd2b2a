/-! Lean's own file worker, with more requests. It runs the model's code, so no verdict rests on its answers. -/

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

def each [ToJson α] (answersOf : Ruler → Snapshot → IO (Array α)) (ruler : Ruler) (snaps : Array Snapshot) (window : Window) : IO Json :=
  toJson <$> (snaps.filter (isIn window)).flatMapM (answersOf ruler)

/-- The namespaces that are entered or open in the last command. -/
partial def openedIn (_ : Ruler) (snaps : Array Snapshot) (_ : Window) : IO Json := do
  let some snap := snaps.back? | return toJson (#[] : Array Name)
  let scope := snap.cmdState.scopes.head!
  let rec byPrefix (command : Syntax) : List Name :=
    if !command.isOfKind ``Parser.Command.in then [] else
    let names := if command[0][1].isOfKind ``Parser.Command.openSimple then command[0][1][0].getArgs.toList else []
    names.flatMap (ResolveName.resolveNamespace snap.env scope.currNamespace scope.openDecls ·.getId) ++ byPrefix command[2]
  let opened := scope.openDecls.filterMap fun | .simple name _ => some name | _ => none
  return toJson (prefixes scope.currNamespace ++ byPrefix snap.stx ++ opened).eraseDups

/-- Answers on a thread of its own, once the document has the snapshot that `isLast`. -/
def handling [FromJson α] (isLast : α → Snapshot → Bool) (answer : α → DocumentMeta → List Snapshot → IO Json) : RequestHandler where
  fileSource _ := .ok ""
  handle parameters := do
    let request ← RequestM.parseRequestParams α parameters
    let document ← RequestM.readDoc
    RequestM.mapTaskCostly (document.cmdSnaps.waitUntil (isLast request)) fun (snaps, _) => do
      let result ← answer request document.meta snaps
      return { response? := result, serialized := result.compress, isComplete := true }

def answering (answer : Ruler → Array Snapshot → Window → IO Json) : RequestHandler :=
  handling (fun (window : Window) snap => window.stop < snap.endPos.byteIdx) fun window document snaps =>
    answer (.of document.text) snaps.toArray window

def serve (withCastTypes : Bool) : IO UInt32 := do
  if withCastTypes then printCastTypes
  let steps ← IO.mkRef (Thunk.pure ([] : List Step))
  let latest ← IO.mkRef (← IO.CancelToken.new)
  -- A sketch cancels the one before. It is null if the imports did not load.
  let sketching := handling (fun _ _ => true) fun (request : SketchRequest) document snaps => do
    let some header := snaps.head? | return .null
    let cancel ← IO.CancelToken.new
    (← latest.swap cancel).set
    let (answer, found) ← sketch request document.mkInputContext.fileName header.cmdState (← steps.get).get cancel
    unless request.is_aside || (← cancel.isSet) do steps.set (.pure found)
    return answer
  -- Later sketches begin from the states of the document, which has been checked in full.
  let keeping := handling (fun (_ : Json) snap => snap.isAtEnd) fun _ document snaps => do
    if snaps.getLast?.any (·.isAtEnd) then steps.set (.mk fun _ => stepsOf document.text.source snaps)
    return .null
  let trying := handling (fun (request : TrialRequest) snap => request.place < snap.endPos.byteIdx) fun request document snaps =>
    match snaps.reverse with
    | snap :: before :: _ => trialsIn (.of document.text) before.env snap request
    | _ => pure .null
  for (method, handler) in [("commands", answering commandsIn), ("facts", answering factsIn), ("goals", answering (each writtenGoals)),
      ("admitted", answering (each admittedGoals)), ("review", answering (each reviewOf)), ("opened", answering openedIn),
      ("trials", trying), ("sketch", sketching), ("keep", keeping)] do
    requestHandlers.modify (·.insert s!"$/coprover/{method}" handler)
  unsafe enableInitializersExecution
  FileWorker.workerMain (({} : Options).set `server.reportDelayMs (0 : Nat))
