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

def compileFile (start : Start) (env : Environment) (options : Options) (request : CompileRequest) : IO Unit := do
  let (env, spans) ← elaborate env options start.file request
  let unlimited := maxHeartbeats.set (maxRecDepth.set {} 100000) 0
  let inMeta {α} (action : MetaM α) :=
    action.run'.toIO { fileName := start.file, fileMap := .ofString request.text, options := unlimited } { env }
  let holes ← receive (Array String)
  let env ← if holes.isEmpty then pure env else (·.2.env) <$> inMeta (unfoldAnswers holes)
  let mut constants := ownConstants env
  let isCompilersOwn (info : ConstantInfo) := (info.isUnsafe || info.isPartial) && (privateToUserName info.name).isInternal
  let mut names := constants.filter (!isCompilersOwn ·) |>.map (·.name)
  if request.is_challenge then
    let ((originals, abridged), _) ← inMeta (return (← survey spans constants, ← constants.mapM withoutProof))
    say (Json.mkObj [("spans", toJson spans), ("originals", toJson originals)]).compress
    constants := abridged
    names := originals.map (·.key)
  else
    say (Json.mkObj [("spans", toJson (spans.filter fun span => !span.errors.isEmpty || !span.variables.isEmpty))]).compress
  let own : Std.HashMap Name ConstantInfo := constants.foldl (fun own info => own.insert info.name info) {}
  (names.forM (Wire.writeConstant (own[·]?))).run' {}
  say "end"

/-- The challenge is trusted, so the imports that were loaded for it can serve one submission after it. -/
def compile : IO Unit := do
  let start ← receive Start
  let some (env, options) ← loadImports start | return
  repeat
    let request ← receive CompileRequest
    compileFile start env options request
    unless request.is_challenge do break
