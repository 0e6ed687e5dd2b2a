/-
Prints the declarations of modules, one JSON line a module.

Run as `lean --run Declarations.lean THREADS check|trust`, beside `modules.txt`, which names the modules in the order
wanted. With `check`, theorems that are proved by `sorry` are left out.
This file is interpreted, so every loop over a term is left to Lean's own compiled functions.
-/
import Lean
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

def describe (env : Environment) (info : ConstantInfo) : MetaM Json := do
  let name := info.name
  let replacement := (Linter.getDeprecatedNewName env name).map (Json.str ·.toString)
  if Linter.isDeprecated env name then
    return .arr #[name.toString, "deprecated", "", "", .arr #[], replacement.getD .null]
  let signature ← tryCatchRuntimeEx
    (withCurrHeartbeats do return (← PrettyPrinter.ppSignature name).fmt.pretty 100000)
    fun _ => return s!"{name} : {info.type}"
  let doc ← tryCatchRuntimeEx (do findDocString? env name) fun _ => return none
  let constants := info.type.getUsedConstants.map (Json.str ·.toString)
  return .arr #[name.toString, ← kindOf env info, signature, doc.getD "", .arr constants, .null]

def declarationsOf (module : Name) (check : Bool) : MetaM Json := do
  let env ← getEnv
  let some index := env.getModuleIdx? module | throwError "{module} was not imported"
  let mut found := #[]
  for info in env.header.moduleData[index.toNat]!.constants do
    if isSyntax info.type || !(← isWritten env info.name) then continue
    unless (← isDerived info) || (check && isOpen info) do
      found := found.push (← describe env info)
  return .arr found

def lineFor (env : Environment) (module : Name) (check : Bool) : IO String := do
  let context : Core.Context := { fileName := "", fileMap := default, maxHeartbeats := 20000 * 1000 }
  try
    let (found, _) ← (declarationsOf module check).run'.toIO context { env }
    return found.compress
  catch _ =>
    return "null"

unsafe def main (arguments : List String) : IO Unit := do
  let output ← IO.getStdout
  let say (line : String) := do output.putStrLn s!"\ncoprover {line}"; output.flush
  let modules := (← IO.FS.lines "modules.txt").map String.toName
  let threads := arguments.head!.toNat!
  enableInitializersExecution
  let imports := modules.map ({ module := · })
  let .ok env ← (importModules imports {} (leakEnv := true) (loadExts := true)).toBaseIO | say "\"refused\""
  say "\"imported\""
  let mut tasks := #[]
  for i in List.range modules.size do
    -- A window of modules in flight keeps the threads busy and the memory level.
    for next in modules.extract tasks.size (i + 8 * threads) do
      tasks := tasks.push (← IO.asTask (lineFor env next (arguments.contains "check")))
    say (← IO.ofExcept tasks[i]!.get)
    tasks := tasks.set! i (.pure (.ok ""))
