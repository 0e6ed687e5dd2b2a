/-! Saves the compiled program as a module that imports nothing.

A process that has mapped Lean's library for its own code must copy it, some 500 MB, to import it for a user's file.
Lean's own functions are in the executable already, so the interpreter needs only their signatures and symbol names. -/

def sorted (entries : Array α) (name : α → Name) : Array EnvExtensionEntry :=
  unsafe unsafeCast (entries.qsort fun a b => (name a).quickLt (name b))

def link (env : Environment) : IO Unit := do
  let isOwn (name : Name) := env.getModuleIdxFor? name == env.getModuleIdxFor? `main
  let mut code : NameMap IR.Decl := {}
  let mut waiting := #[`main]
  while let some name := waiting.back? do
    waiting := waiting.pop
    if code.contains name then continue
    let some decl := IR.findEnvDecl env name | continue
    code := code.insert name decl
    waiting := waiting.push (name ++ `_boxed)
    if isOwn name then waiting := waiting ++ (IR.collectUsedDecls env [decl])
  let names := code.toArray.map (·.1)
  let entriesOf {α} [Inhabited α] (property : ParametricAttribute α) :=
    (property.ext.name, sorted (names.filterMap fun name => (property.getParam? env name).map (name, ·)) (·.1))
  saveModuleData "CoproverProgram.olean" `CoproverProgram {
    isModule := false, imports := #[], extraConstNames := names
    constNames := #[`main], constants := (env.find? `main).toArray
    entries := #[(IR.declMapExt.name, sorted (code.toArray.map (·.2)) (·.name)),
      entriesOf exportAttr, entriesOf externAttr, entriesOf builtinInitAttr] }

#eval show CoreM Unit from do link (← getEnv)
