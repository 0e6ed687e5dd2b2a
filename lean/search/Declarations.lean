/-
Prints the declarations of modules, as lines of JSON.

Run as `lean --run Declarations.lean THREADS check|trust [preview]`, beside `modules.txt`. That names the modules in the
order wanted, each with a tab and the fingerprint that it had when it was last indexed. With `check`, theorems that are
proved by `sorry` are left out. A `preview` prints only the names, and then describes those that it is sent.
This file is interpreted, so every loop over a term is left to Lean's own compiled functions.
-/
-- No more than is needed: a module that is loaded twice cannot be mapped the second time, and is copied.
import Lean.DeclarationRange
import Lean.DocString
import Lean.Linter.Deprecated
import Lean.PrettyPrinter
open Lean Meta

def kindOf (env : Environment) (info : ConstantInfo) : MetaM String := do
  if ← isInstance info.name then return "instance"
  if env.isProjectionFn info.name then return if ← isProp info.type then "theorem" else "field"
  return match info with
    | .thmInfo _ => "theorem"
    | .axiomInfo _ => "axiom"
    | .ctorInfo _ => "constructor"
    | .inductInfo _ => if isClass env info.name then "class" else if isStructure env info.name then "structure" else "inductive"
    | _ => "def"

def isSyntax (type : Expr) : Bool :=
  type.isConstOf ``ParserDescr || type.isConstOf ``TrailingParserDescr

/-- Equation lemmas, matchers, recursors and the like have no place in the source. -/
def isWritten (env : Environment) (name : Name) : MetaM Bool := do
  if name.isInternal || isAuxRecursor env name || isNoConfusion env name then return false
  return (← findDeclarationRangesCore? name).isSome

/-- What `deriving` puts behind an instance, such as `instReprFoo.repr`. -/
def isDerived (info : ConstantInfo) : MetaM Bool :=
  if info matches .thmInfo _ then pure false else isInstance info.name.getPrefix

def isOpen : ConstantInfo → Bool
  | .thmInfo info => info.value.hasSorry
  | _ => false

def isShown (env : Environment) (info : ConstantInfo) (check : Bool) : MetaM Bool := do
  if isSyntax info.type || !(← isWritten env info.name) then return false
  return !((← isDerived info) || (check && isOpen info))

/-- The name, kind, docstring, replacement and line: all that is cheap to find. -/
def facts (env : Environment) (info : ConstantInfo) : MetaM (Array Json) := do
  let name := info.name
  if Linter.isDeprecated env name then
    return #[name.toString, "deprecated", "", toJson ((Linter.getDeprecatedNewName env name).map toString), (0 : Nat)]
  let doc ← tryCatchRuntimeEx (do findDocString? env name) fun _ => return none
  let line := ((← findDeclarationRangesCore? name).map (·.selectionRange.pos.line)).getD 0
  return #[name.toString, ← kindOf env info, doc.getD "", .null, line]

/-- The facts, the signature and the constants in it. -/
def describe (info : ConstantInfo) (facts : Array Json) : MetaM Json := do
  if facts[1]! == "deprecated" then return .arr (facts ++ #[.str "", .arr #[]])
  let signature ← tryCatchRuntimeEx
    (withCurrHeartbeats do return (← PrettyPrinter.ppSignature info.name).fmt.pretty 100000)
    fun _ => return s!"{info.name} : {info.type}"
  return .arr (facts ++ #[.str signature, .arr (info.type.getUsedConstants.map (Json.str ·.toString))])

/-- A term's own hash leaves out the names and brackets of its binders. -/
def signatureHash : Expr → UInt64
  | .forallE name type body info => mixHash (hash (name.eraseMacroScopes, info, type)) (signatureHash body)
  | conclusion => conclusion.hash

/-- The module's fingerprint and, unless that is the `known` one, its declarations. -/
def declarationsOf (module : Name) (known : String) (check : Bool) : MetaM Json := do
  let env ← getEnv
  let some index := env.getModuleIdx? module | throwError "{module} was not imported"
  let mut found := #[]
  -- A sum, since the order of a module's constants is not fixed.
  let mut sum : UInt64 := 0
  for info in env.header.moduleData[index.toNat]!.constants do
    if ← isShown env info check then
      let facts ← facts env info
      found := found.push (info, facts)
      sum := sum + mixHash (hash (Json.arr facts).compress) (signatureHash info.type)
  let fingerprint := toString sum
  if fingerprint == known then return .arr #[fingerprint, .null]
  return .arr #[fingerprint, .arr (← found.mapM fun (info, facts) => describe info facts)]

/-- The module and the description of a name or, if it is deprecated, of its replacement. -/
def lookUp (name : Name) (check : Bool) : MetaM Json := do
  let env ← getEnv
  let info ← getConstInfo ((Linter.getDeprecatedNewName env name).getD name)
  let some index := env.getModuleIdxFor? info.name | return .null
  if Linter.isDeprecated env info.name || !(← isShown env info check) then return .null
  return .arr #[env.header.moduleNames[index.toNat]!.toString, ← describe info (← facts env info)]

def lineFor (env : Environment) (answer : MetaM Json) : IO String := do
  let context : Core.Context := { fileName := "", fileMap := default, maxHeartbeats := 20000 * 1000 }
  try
    return (← answer.run'.toIO context { env }).1.compress
  catch _ =>
    return "null"

def say (line : String) : IO Unit := do
  IO.println s!"\ncoprover {line}"
  (← IO.getStdout).flush

def preview (env : Environment) (modules : Array Name) (check : Bool) : IO Unit := do
  for index in modules.filterMap env.getModuleIdx? do
    say (toJson ((declRangeExt.getModuleEntries env index (level := .server)).map (·.1.toString))).compress
  repeat
    let line ← (← IO.getStdin).getLine
    if line.isEmpty then break
    say (← lineFor env (lookUp (line.replace "\n" "").toName check))

unsafe def main (arguments : List String) : IO Unit := do
  let rows := (← IO.FS.lines "modules.txt").map (·.splitOn "\t")
  let modules := rows.map (·.head!.toName)
  let (threads, check) := (arguments.head!.toNat!, arguments.contains "check")
  enableInitializersExecution
  let imports := modules.map ({ module := · })
  let .ok env ← (importModules imports {} (leakEnv := true) (loadExts := true)).toBaseIO | say "\"refused\""
  say "\"imported\""
  if arguments.contains "preview" then return ← preview env modules check
  let mut tasks := #[]
  for i in List.range rows.size do
    -- A window of modules in flight keeps the threads busy and the memory level.
    for next in rows.extract tasks.size (i + 8 * threads) do
      tasks := tasks.push (← IO.asTask (lineFor env (declarationsOf next.head!.toName next.getLast! check)))
    say (← IO.ofExcept tasks[i]!.get)
    tasks := tasks.set! i (.pure (.ok ""))
