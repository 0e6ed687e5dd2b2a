/-! The process that runs a file's code. Nothing that it says about a submission is trusted. -/

structure Start where
  header : String
  file : String
  is_module : Bool
deriving FromJson

structure CompileRequest where
  text : String
  is_challenge : Bool
deriving FromJson

/-- The judge needs no proof of the challenge's, only what each one states. -/
def withoutProof (info : ConstantInfo) : MetaM ConstantInfo := do
  if (bodyOf info).isNone || info.isUnsafe || info.isPartial || !(← Meta.isProp info.type) then return info
  return .axiomInfo { info.toConstantVal with isUnsafe := false }

def compile : IO Unit := do
  let start ← receive Start
  let some (env, options) ← importHeader start.header start.file (← ModuleSetup.load "setup.json") | say "null"
  let request ← receive CompileRequest
  let (env, spans) ← elaborate env options start.file request.text
  let mut constants := ownConstants env
  let roots := constants.filter fun info => !((info.isUnsafe || info.isPartial) && (privateToUserName info.name).isInternal)
  let mut names := roots.map (·.name)
  if request.is_challenge then
    let context : Core.Context := { fileName := start.file, fileMap := .ofString request.text, maxHeartbeats := 0, maxRecDepth := 100000 }
    let ((originals, abridged), _) ← Meta.MetaM.run' (return (← survey spans constants, ← constants.mapM withoutProof))
      |>.toIO context { env }
    say (Json.mkObj [("spans", toJson spans), ("originals", toJson originals)]).compress
    constants := abridged
    names := originals.map (·.key)
  else
    say (Json.mkObj [("spans", toJson (spans.filter (!·.errors.isEmpty)))]).compress
  let own : Std.HashMap Name ConstantInfo := constants.foldl (fun own info => own.insert info.name info) {}
  (names.forM (Wire.writeConstant (own[·]?))).run' {}
  say "end"
