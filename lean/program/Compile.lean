/-! The process that runs a file's code. Nothing that it says about a submission is trusted. -/

/-- Each unfinished proof inside `value` becomes one `sorry`, because the finished one will have another shape. -/
def withBlankProofs (value : Expr) : MetaM Expr :=
  Meta.transform value (pre := fun part => do
    unless part.hasSorry do return .done part
    if ← Meta.isProof part then return .done (mkApp2 (.const ``sorryAx [.zero]) (← Meta.inferType part) (mkConst ``Bool.false))
    return if part.isSorry then .done part else .continue)

/-- The judge needs no proof of the challenge's, only what each one states. -/
def withoutProof (info : ConstantInfo) : MetaM ConstantInfo := do
  if (bodyOf info).isNone || info.isUnsafe || info.isPartial then return info
  if ← Meta.isProp info.type then return .axiomInfo { info.toConstantVal with isUnsafe := false }
  let .defnInfo d := info | return info
  return .defnInfo { d with value := ← withBlankProofs d.value }

/-- Has Lean state the equation of each recursive answer, which shows its body as it was written. -/
def unfoldAnswers (holes : Array String) : MetaM Unit := do
  for info in ownConstants (← getEnv) do
    let name := privateToUserName info.name
    if info matches .defnInfo _ && (holes.contains (shown name) || !name.isInternal && (prefixes name).any (holes.contains <| shown ·)) then
      try discard (Meta.getUnfoldEqnFor? info.name) catch _ => pure ()

/-- The challenge as this process has compiled it, with the declarations that a person wrote. -/
structure Known extends Elaborated where
  originals : Array Original

def withoutCompilers (constants : Array ConstantInfo) : Array Name :=
  constants.filter (fun info => !((info.isUnsafe || info.isPartial) && (privateToUserName info.name).isInternal)) |>.map (·.name)

/-- The constants that the judge is to read, and those that it must have. Of the commands that were taken over from the
challenge, a finished theorem that nothing else needs comes as an axiom. Whatever did use it would be rejected. -/
def abridged (env : Environment) (challenge : Known) (shared : Nat) : Array ConstantInfo × Array Name := Id.run do
  let constants := ownConstants env
  let some point := challenge.checkpoints[shared]? | return (constants, withoutCompilers constants)
  let originals := challenge.originals.filter (·.span ≤ shared)
  let roots := originals.map (·.key) ++ withoutCompilers (constants.filter (point.state.env.lookUp ·.name |>.isNone))
  let finished : NameSet := originals.foldl (init := {}) fun all o =>
    if !o.isOpen && env.lookUp o.key matches some (.thmInfo _) then all.insert o.key else all
  let own : NameSet := constants.foldl (·.insert ·.name) {}
  let mut waiting := roots.flatMap fun name =>
    if finished.contains name then (env.lookUp name).elim #[] (·.type.getUsedConstants) else #[name]
  let mut needed : NameSet := {}
  while let some name := waiting.back? do
    waiting := waiting.pop
    if own.contains name && !needed.contains name then
      needed := needed.insert name
      waiting := waiting ++ (env.lookUp name).elim #[] (mentions env)
  let isStated (info : ConstantInfo) := finished.contains info.name && !needed.contains info.name
  return (constants.map fun info => if isStated info then .axiomInfo { info.toConstantVal with isUnsafe := false } else info, roots)

def write (constants : Array ConstantInfo) (names : Array Name) : IO Unit := do
  let own : Std.HashMap Name ConstantInfo := constants.foldl (fun own info => own.insert info.name info) {}
  (names.forM (Wire.writeConstant (own[·]?))).run' {}
  say "end"

/-- Reports on a text. If that is the challenge, and no proof of it was skipped, a submission can go on from it. -/
def compileFile (start : Start) (env : Environment) (options : Options) (request : CompileRequest) (challenge : Option Known) :
    IO (Option Known) := do
  let elaborated ← elaborate env options start.file request (challenge.map (·.toElaborated))
  let { env, spans, .. } := elaborated
  let unlimited := maxHeartbeats.set (maxRecDepth.set {} 100000) 0
  let inMeta {α} (action : MetaM α) :=
    action.run'.toIO { fileName := start.file, fileMap := .ofString request.text, options := unlimited } { env }
  let holes ← receive (Array String)
  if request.is_challenge then
    let (originals, _) ← inMeta (survey spans elaborated.checkpoints (ownConstants env))
    if request.is_quiet == some true then return some { elaborated with originals }
    say (Json.mkObj [("spans", toJson spans), ("originals", toJson originals)]).compress
    if spans.any (·.skipped) then
      say "end"
      return none
    write (← inMeta ((ownConstants env).mapM withoutProof)).1 (originals.map (·.key))
    return some { elaborated with originals }
  let env ← if holes.isEmpty then pure env else (·.2.env) <$> inMeta (unfoldAnswers holes)
  say (Json.mkObj [("spans", toJson (spans.filter fun span => !span.errors.isEmpty || !span.variables.isEmpty))]).compress
  match challenge, elaborated.shared with
  | some challenge, shared@(_ + 1) => write.uncurry (abridged env challenge shared)
  | _, _ => write (ownConstants env) (withoutCompilers (ownConstants env))
  return none

/-- The challenge is trusted, so the process that compiled it can serve one submission after it. -/
def compile : IO Unit := do
  let start ← receive Start
  let some (env, options) ← loadImports start | return
  let mut challenge := none
  repeat
    let request ← receive CompileRequest
    challenge ← compileFile start env options request challenge
    unless request.is_challenge do break
