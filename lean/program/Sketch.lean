/-! A sketch checks some commands of a text on the skeleton of the rest, apart from the server's document.

It keeps the state after each command. A changed proof leaves the later states as good as they were, so that the cost of
a sketch depends neither on where the edit is, nor on where the one before was. -/

/-- The commands that a request is about: those that overlap these bytes. -/
structure Window where
  start : Nat
  stop : Nat
deriving FromJson

structure SketchRequest where
  text : String
  /-- No command is read that begins at this byte or later. -/
  stop : Nat
  /-- The commands that are checked in full. -/
  focus : Array Window
  /-- Its states are not kept, as for scratch code. -/
  is_aside : Bool
  finds_unused : Option Bool
  /-- To be made in the last command in focus. -/
  trials : Option TrialRequest
deriving FromJson

structure Step where
  /-- The bytes up to the next command. -/
  size : Nat
  digest : UInt64
  /-- The digest of what later commands can depend on. -/
  meaning : UInt64
  after : Elab.Command.State

def meaningOf (bytes : ByteArray) (start : Nat) (command : Syntax) : UInt64 :=
  let stop := (skippableProof? command).bind (·.getPos?) <|> command.getTailPos?
  (bytes.extract start (stop.elim start (·.byteIdx))).hash

def Step.of (bytes : ByteArray) (start : Nat) (snap : Snapshot) : Step := {
  size := snap.endPos.byteIdx - start, digest := (bytes.extract start snap.endPos.byteIdx).hash
  meaning := meaningOf bytes start snap.stx, after := { snap.cmdState with infoState := {}, messages := {} } }

def Step.isAt (step : Step) (bytes : ByteArray) (start : Nat) : Bool :=
  (bytes.extract start (start + step.size)).hash == step.digest

/-- The steps of a document that the server has checked. The first snapshot is the header's. -/
def stepsOf (text : String) (snaps : List Snapshot) : List Step :=
  let bytes := text.toUTF8
  snaps.zipWith (fun before snap => .of bytes before.endPos.byteIdx snap) snaps.tail

/-- Runs a command on this thread alone, so that it waits behind none of the document's tasks. -/
def runNow (context : Elab.Command.Context) (state : Elab.Command.State) (action : Elab.Command.CommandElabM Unit) :
    IO Elab.Command.State := do
  let scopes := state.scopes.map fun scope => { scope with opts := Elab.async.set scope.opts false }
  let current ← IO.mkRef { state with scopes, messages := {}, traceState := {}, snapshotTasks := #[], infoState := { enabled := true } }
  -- Standard output carries the server's protocol.
  let (output, _) ← IO.FS.withIsolatedStreams (EIO.toBaseIO (Elab.withLogging action context current))
  let state ← current.get
  let later := state.snapshotTasks.flatMap (·.get.getAll) |>.foldl (· ++ ·.diagnostics.msgLog) state.messages
  let printed : Message := { fileName := context.fileName, severity := .information, pos := context.fileMap.toPosition context.cmdPos, data := output }
  return { state with messages := if output.isEmpty then later else later.add printed }

/-- What was found in the commands that had to be run, and the steps of the text. `known` are those of an earlier text. -/
def sketch (request : SketchRequest) (fileName : String) (header : Elab.Command.State) (known : List Step) (cancel : IO.CancelToken) :
    IO (Json × List Step) := do
  let input := Parser.mkInputContext request.text fileName
  let bytes := request.text.toUTF8
  let mut parser := (← Parser.parseHeader input).2.1
  let mut (state, known, steps) := (header, known, (#[] : Array Step))
  let mut (messages, focused) := ((#[] : Array Message), (#[] : Array Snapshot))
  let mut (beforeFocus, heartbeats) := (header.env, 0)
  while parser.pos.byteIdx < request.stop && !(← cancel.isSet) do
    let (cmdPos, start) := (parser.pos, parser.pos.byteIdx)
    let isInFocus (stop : Nat) := request.focus.any fun window => window.start < stop && start < window.stop
    -- Where a command ends depends on what follows it.
    if let step :: next :: rest := known then
      if !isInFocus (start + step.size) && step.isAt bytes start && next.isAt bytes (start + step.size) then
        (parser, state, known, steps) := ({ parser with pos := ⟨start + step.size⟩ }, step.after, next :: rest, steps.push step)
        continue
    let (command, mpState, log) := parseAt input parser state
    let same := known.head?.filter (·.meaning == meaningOf bytes start command)
    let inFocus := isInFocus mpState.pos.byteIdx
    if inFocus then beforeFocus := state.env
    if inFocus || same.isNone then
      let skips := !inFocus && (skippableProof? command).isSome
      let began ← IO.getNumHeartbeats
      state ← runNow { fileName, fileMap := input.fileMap, cmdPos, snap? := none, cancelTk? := some cancel } state
        (if skips then elaborateStatement command else Elab.Command.elabCommandTopLevel command)
      messages := messages ++ log.toArray ++ state.messages.toArray
      if inFocus then (focused, heartbeats) := (focused.push ⟨command, mpState, state⟩, heartbeats + (← IO.getNumHeartbeats) - began)
    state := same.elim state (·.after)
    (parser, known, steps) := (mpState, if same.isSome then known.tail else [], steps.push (.of bytes start ⟨command, mpState, state⟩))
    if Parser.isTerminalCommand command then break
  let ruler := Ruler.of input.fileMap
  let diagnostics ← (messages.filter (!·.isSilent)).mapM fun message =>
    return (← Widget.msgToInteractiveDiagnostic input.fileMap message false).toDiagnostic
  let warned := focused.filter (·.msgLog.toArray.any (·.data.hasTag (· == `hasSorry)))
  let answer := Json.mkObj [
    ("diagnostics", toJson diagnostics),
    ("trials", ← (focused.back?.bind fun snap => request.trials.map (trialsIn ruler beforeFocus snap)).getD (pure .null)),
    ("heartbeats", toJson (heartbeats / 1000)),
    ("unused", toJson (← (if request.finds_unused == some true then focused else #[]).flatMapM (unusedHypotheses ruler))),
    ("goals", toJson (← focused.flatMapM (writtenGoals ruler))),
    ("admitted", toJson (← warned.flatMapM (admittedGoals ruler))),
    ("commands", toJson (focused.flatMap fun snap => commandsOf ruler snap.cmdState.scopes.head!.currNamespace snap.stx))]
  return (answer, steps.toList ++ known)
