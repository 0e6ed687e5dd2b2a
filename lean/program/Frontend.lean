/-! Lean's command loop, changed in two ways: an `example` gets a name, and errors do not discard the environment. -/

structure Complaint where
  line : Nat
  text : String
  /-- Only the warning about a `sorry`, which `warningAsError` turned into an error. -/
  about_sorry : Bool
deriving ToJson

/-- A command of the source. Its byte offsets also cover whatever could not be parsed after it. -/
structure Span where
  start : Nat
  stop : Nat
  first_line : Nat
  last_line : Nat
  errors : Array Complaint
  /-- The name after `theorem` or `def`, which is all there is to go by if the declaration failed. -/
  written_name : Option String
  /-- The full name of each declaration that the source spells out. -/
  written_names : Array String := #[]
  /-- Names in a `mutual` block that extend another of its names, and so look like auxiliaries. -/
  nested_names : Array Name
  mentions_sorry : Bool := false
  /-- Parsing stopped before the proof began, so the statement may be cut short. -/
  cut_short : Bool
  /-- It is a theorem whose proof was not elaborated. -/
  skipped : Bool := false
  /-- For a definition: the section variables that it took in, by their place in the scope. -/
  variables : Array Nat := #[]
  /-- The further instance variables that a theorem with its statement would have. -/
  spare_variables : Array Nat := #[]
deriving ToJson, Inhabited

def examplePrefix := "_example_"

def isExample : Name → Bool
  | .str _ last => last.startsWith examplePrefix
  | _ => false

/-- A name as a person would write it. -/
def shown (name : Name) : String :=
  if isExample name then String.intercalate "_" (name.getString!.splitOn "_").tail
  else toString (privateToUserName name)

/-- `body` with a lemma under `where` that mentions each of these section variables, so that Lean takes them all in. -/
partial def usingVariables (variables : Array Name) (body : Syntax) : Syntax := Unhygienic.run do
  if variables.isEmpty then return body
  if body.isOfKind ``Parser.Command.declValEqns then return body.setArg 0 (usingVariables variables body[0])
  let proof ← variables.foldrM (init := (mkCIdent ``True.intro : Term)) fun id rest => `(let _ := @$(mkCIdent id):ident; $rest)
  let added := (← `(Parser.Term.whereDecls| where $(mkIdent `_variables):ident : True := $proof)).raw
  let last := body.getNumArgs - 1
  let clause := body[last].getOptional?.elim added fun own => own.setArg 1 (mkNullNode (#[added[1][0], mkNullNode] ++ own[1].getArgs))
  return body.setArg last (mkNullNode #[clause])

/-- `example` becomes `private def _example_N`, which takes in `variables`. Quotations are left alone. -/
partial def nameExamples (variables : Array Name) (command : Syntax) : StateM Nat Syntax := do
  if command.isOfKind ``Parser.Command.in then return command.setArg 2 (← nameExamples variables command[2])
  let original := command[1]
  unless command.isOfKind ``Parser.Command.declaration && original.isOfKind ``Parser.Command.example do return command
  let number ← modifyGet fun n => (n + 1, n + 1)
  let name := mkIdentFrom original[0] (.mkSimple s!"{examplePrefix}{number}") (canonical := true)
  let hidden := mkNullNode #[mkNode ``Parser.Command.private #[mkAtomFrom original[0] "private"]]
  let definition := mkNode ``Parser.Command.definition #[
    .atom original[0].getHeadInfo "def", mkNode ``Parser.Command.declId #[name, mkNullNode],
    original[1], usingVariables variables original[2], mkNullNode]
  return (command.setArg 0 (command[0].setArg 2 hidden)).setArg 1 definition

/-- Elaborates an example so that it takes in every section variable, those of a `variable … in` too. -/
partial def elaborateWithVariables (examples : Nat) (command : Syntax) : Elab.Command.CommandElabM Unit := do
  if command.isOfKind ``Parser.Command.in then
    Elab.Command.elabCommand (← `(command| section))
    Elab.Command.elabCommand command[0]
    elaborateWithVariables examples command[2]
    Elab.Command.elabCommand (← `(command| end))
  else Elab.Command.elabCommandTopLevel ((nameExamples (← Elab.Command.getScope).varUIds command).run examples).1

def ownConstants (env : Environment) : Array ConstantInfo :=
  env.constants.foldStage2 (fun all _ info => all.push info) #[] |>.qsort (·.name.quickLt ·.name)

/-- The `variables` and `spare_variables` of the definition that was just made. -/
def sectionVariables (before : Environment) : Elab.Command.CommandElabM (Array Nat × Array Nat) := do
  let scope ← Elab.Command.getScope
  let made := (← getEnv).constants.foldStage2 (s := #[]) fun made name info =>
    if (before.lookUp name).isSome || (privateToUserName name).isInternalDetail then made else made.push info
  let some info := (made.qsort (·.name.getNumParts < ·.name.getNumParts))[0]? | return (#[], #[])
  Elab.Command.runTermElabM fun _ => do
    let flat (type : Expr) := type.replaceLevel fun _ => some .zero
    let mut (rest, taken, spare, inScope) := (info.type, #[], #[], (#[] : Array FVarId))
    for id in scope.varUIds, index in [:scope.varUIds.size] do
      let some x := (← read).sectionFVars.find? id | continue
      let declared ← x.fvarId!.getDecl
      let type ← instantiateMVars declared.type
      if rest.isForall && rest.bindingName!.eraseMacroScopes == declared.userName.eraseMacroScopes && flat rest.bindingDomain! == flat type then
        (rest, taken, inScope) := (rest.bindingBody!.instantiate1 x, taken.push index, inScope.push x.fvarId!)
      else if declared.binderInfo.isInstImplicit && !scope.omittedVars.contains id && (collectFVars {} type).fvarIds.all inScope.contains then
        (spare, inScope) := (spare.push index, inScope.push x.fvarId!)
    return (taken, spare)

def complaints (log : MessageLog) : IO (Array Complaint) :=
  log.toArray.filter (·.severity == .error) |>.mapM fun message => return {
    line := message.pos.line
    text := ← message.data.toString
    about_sorry := message.data.hasTag (· == `hasSorry) }

partial def nestedNames (command : Syntax) : Array Name :=
  if command.isOfKind ``Parser.Command.in then nestedNames command[2] else
  if !command.isOfKind ``Parser.Command.mutual then #[] else
  let names := command[1].getArgs.filterMap fun member => (member.find? (·.isOfKind ``Parser.Command.declId)).map (·[0].getId)
  names.filter fun name => names.any (·.isPrefixOf name.getPrefix)

def describeCommand (fileMap : FileMap) (command : Syntax) : Span :=
  let start := command.getPos?.getD 0
  { start := start.byteIdx
    stop := fileMap.source.utf8ByteSize
    first_line := (fileMap.toPosition start).line
    last_line := (fileMap.toPosition (command.getTailPos?.getD start)).line
    errors := #[]
    written_name := command.find? (·.isOfKind ``Parser.Command.declId) |>.map (shown ·[0].getId)
    nested_names := nestedNames command
    cut_short := command.hasMissing && (command.find? isBody).isNone }

/-- Whether the example with this number, or one of its auxiliaries, holds a `sorry`. Lean's warning can be turned off. -/
def exampleHasSorry (env : Environment) (number : Nat) : Bool :=
  env.constants.foldStage2 (s := false) fun found name info =>
    found || (info.value? (allowOpaque := true)).any (·.hasSorry) && name.components.contains (.mkSimple s!"{examplePrefix}{number}")

structure CompileRequest where
  text : String
  is_challenge : Bool
  /-- The source of each command that is the person's, and so is not searched for code. None if all are. -/
  familiar : Option (Array String)
  /-- Whether the definitions that are not familiar report their section variables. Open ones of a challenge always do. -/
  with_variables : Option Bool
  /-- The spans that must take in these further section variables. -/
  widened : Option (Array (Nat × Array Nat))
  /-- Theorems get a `sorry` for their proof. -/
  skips_proofs : Option Bool
  /-- Only the theorems that have no `sorry` do, and they do not count as open. -/
  is_skeleton : Option Bool
  /-- So many bytes at the start are the same as in the challenge that this process has compiled. -/
  common_bytes : Option Nat
  /-- Nothing is reported. The text is a start of the challenge, which a submission can go on from. -/
  is_quiet : Option Bool
deriving FromJson

/-- Where things stood before a command. -/
structure Checkpoint where
  parser : Parser.ModuleParserState
  state : Elab.Command.State
  examples : Nat
  command : Syntax

/-- A text that has been elaborated. The first span is the header, which has no checkpoint. -/
structure Elaborated where
  env : Environment
  spans : Array Span
  checkpoints : Array Checkpoint := #[]
  /-- How many of the commands were taken over from the challenge. -/
  shared : Nat := 0

def parseAt (input : Parser.InputContext) (parser : Parser.ModuleParserState) (state : Elab.Command.State) :=
  let scope := state.scopes.head!
  Parser.parseCommand input
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls } parser {}

/-- How many of the challenge's commands `input` begins with. The last is read again, since the parser looks past its end. -/
def sharedCommands (challenge : Elaborated) (input : Parser.InputContext) (bytes : Nat) (isForeign : Syntax → Bool) : Nat := Id.run do
  let points := challenge.checkpoints
  let limit := (points.findIdx? (isForeign ·.command)).elim points.size (· + 1)
  for count in (List.range limit).reverse.dropLast do
    let (some last, some next) := (points[count - 1]?, points[count]?) | continue
    unless next.parser.pos.byteIdx ≤ bytes && challenge.spans[count]!.errors.isEmpty do continue
    let (command, parser, log) := parseAt input last.parser last.state
    if parser.pos == next.parser.pos && !log.hasErrors && command.structEq last.command then return count
  return 0

/-- Told at once, since a process that has run code can say anything. -/
def tell (commands : Array Command) (code : Array Code) : IO Unit :=
  unless commands.isEmpty && code.isEmpty do say (Json.mkObj [("commands", toJson commands), ("code", toJson code)]).compress

/-- Elaborates the text on top of `env`, which holds its imports, or from where it parts from the challenge. -/
def elaborate (env : Environment) (options : Options) (fileName : String) (request : CompileRequest) (challenge : Option Elaborated) :
    IO Elaborated := do
  let input := Parser.mkInputContext request.text fileName
  let ruler := Ruler.of input.fileMap
  let familiar := request.familiar.map Std.HashSet.ofArray
  let isForeign (command : Syntax) := familiar.any (!·.contains (sourceOf command))
  let options := if request.skips_proofs == some true then options.setBool `debug.proofAsSorry true else options
  let (header, parserState, log) ← Parser.parseHeader input
  let shared := challenge.elim 0 (sharedCommands · input (request.common_bytes.getD 0) isForeign)
  let resumed := challenge.bind fun challenge => guard (shared > 0) *> challenge.checkpoints[shared]?.map (challenge, ·)
  let tell := if request.is_quiet == some true then fun _ _ => pure () else tell
  unless request.is_quiet == some true do say (Json.mkObj [("commands", toJson (commandsOf ruler .anonymous header)),
    ("shared_bytes", toJson (resumed.elim 0 (·.2.parser.pos.byteIdx)))]).compress
  let mut spans := #[{ describeCommand input.fileMap header with start := 0, errors := ← complaints log }]
  if log.hasErrors then return { env, spans }
  unless (Elab.headerToImports header).map (·.module) == env.imports.map (·.module) do
    return { env, spans := spans.modify 0 ({ · with errors := #[⟨1, "the imports are not a plain list of modules", false⟩] }) }
  let mut parserState := parserState
  let mut state := Elab.Command.mkState env {} options
  let mut examples := 0
  let mut running := #[]
  let mut checkpoints := #[]
  if let some (challenge, point) := resumed then
    (parserState, state, examples) := (point.parser, point.state, point.examples)
    (spans, checkpoints) := (challenge.spans.extract 0 (shared + 1), challenge.checkpoints.extract 0 shared)
  repeat
    let scope := state.scopes.head!
    let cmdPos := parserState.pos
    let (command, next, log) := parseAt input parserState state
    let kept := { state with messages := {}, snapshotTasks := #[], infoState := { enabled := state.infoState.enabled } }
    checkpoints := checkpoints.push { parser := parserState, state := kept, examples, command }
    parserState := next
    let mut span := describeCommand input.fileMap command
    let commands := commandsOf ruler scope.currNamespace command
    span := { span with mentions_sorry := commands.any (!·.holes.isEmpty), written_names := commands.flatMap (·.declarations.map (·.name)) }
    span := { span with skipped := request.is_skeleton == some true && !span.mentions_sorry && (skippableProof? command).isSome }
    let isForeign := isForeign command
    let code ← if isForeign then codeIn ruler command else pure #[]
    tell commands code
    let extra := ((request.widened.getD #[]).toList.lookup spans.size).getD #[] |>.filterMap (scope.varUIds[·]?)
    let command ← if extra.isEmpty then pure command else command.replaceM fun node =>
      return guard (isBody node) *> some (usingVariables extra node)
    let (named, count) := (nameExamples #[] command).run examples
    let withVariables := elaborateWithVariables examples command
    let isExample := count != examples
    examples := count
    let begins := input.fileMap.toPosition (command.getPos?.getD 0)
    let (earlier, own) := log.toArray.partition fun message => message.pos.lt begins || command.isOfKind ``Parser.Command.eoi
    let earlier ← complaints (earlier.foldl (·.add ·) {})
    spans := spans.modify (spans.size - 1) fun last => { last with stop := span.start, errors := last.errors ++ earlier }
    let run (action : Elab.Command.CommandElabM Unit) := Elab.Frontend.runCommandElabM <| Elab.withLogging do
      discard Elab.getResetInfoTrees
      -- A `def` draws warnings that the `example` would not.
      if isExample then Elab.Command.withScope (fun s => { s with opts := s.opts.setBool `warningAsError false }) action
      else action
    let fresh := { state with messages := {}, traceState := {}, snapshotTasks := #[] }
    let after (action : Elab.Command.CommandElabM Unit) : IO Elab.Command.State :=
      return (← (run action { inputCtx := input }).run { commandState := fresh, parserState := next, cmdPos }).2.commandState
    let before := state.env
    state ← after (if span.skipped then elaborateStatement named else Elab.Command.elabCommandTopLevel named)
    let defines := commands.any (·.declarations.any fun written => !["theorem", "lemma", "example"].contains written.keyword)
    if isForeign && (defines || (command.find? (·.isOfKind ``Parser.Term.letRecDecl)).isSome) then
      tell #[] (actionsIn ruler before state.env command)
    let isOpen := request.is_challenge && (span.mentions_sorry || state.messages.hasErrors)
    if defines && !scope.varUIds.isEmpty && (isOpen || isForeign && request.with_variables == some true) then
      let ask := Elab.Frontend.runCommandElabM (try sectionVariables before catch _ => pure (#[], #[]))
      let ((variables, spare_variables), _) ← (ask { inputCtx := input }).run { commandState := state, parserState := next, cmdPos }
      span := { span with variables, spare_variables }
    -- An example takes in only the section variables that its proof uses, and an open one may come to use any.
    if request.is_challenge && isExample && (!scope.varUIds.isEmpty || command.isOfKind ``Parser.Command.in) then
      if log.hasErrors || state.messages.hasErrors || exampleHasSorry state.env count then state ← after withVariables
    running := running.push (spans.size, state.snapshotTasks)
    spans := spans.push { span with errors := ← complaints (own.foldl (·.add ·) {} ++ state.messages) }
    if Parser.isTerminalCommand command then break
  for (index, tasks) in running do
    for task in tasks do
      for snapshot in task.get.getAll do
        let errors ← complaints snapshot.diagnostics.msgLog
        spans := spans.modify index fun span => { span with errors := span.errors ++ errors }
  return { env := state.env, spans, checkpoints, shared }

structure Start where
  header : String
  file : String
deriving FromJson

/-- Imports as `lean --setup` does, plugins and all, and says whether that worked. Lean prints the reason for a failure itself. -/
def loadImports (start : Start) : IO (Option (Environment × Options)) := do
  -- The header alone decides. The judge's is never a `module`, which would be given its imports without their proofs.
  let setup := { ← ModuleSetup.load "setup.json" with isModule := false }
  unsafe enableInitializersExecution
  let loaded ← Elab.runFrontend start.header {} start.file setup.name (setup? := some setup)
  say (toString loaded.isSome)
  let some env := loaded | return none
  return some (env, Elab.async.setIfNotSet (← Language.Lean.reparseOptions setup.options.toOptions) true)
