/-! A command as Lean's parser reads it. Nothing here elaborates, so it can be told before the command has run. -/

/-- Counted in characters, as Python does. -/
abbrev Range := Nat × Nat

structure Ruler where
  fileMap : FileMap
  lineStarts : Array Nat

def Ruler.of (fileMap : FileMap) : Ruler :=
  ⟨fileMap, (fileMap.source.splitOn "\n").foldl (fun starts line => starts.push (starts.back! + line.length + 1)) #[0]⟩

def Ruler.range? (ruler : Ruler) (node : Syntax) : Option Range := do
  let offset (position : Position) := ruler.lineStarts[position.line - 1]! + position.column
  return (offset (ruler.fileMap.toPosition (← node.getPos?)), offset (ruler.fileMap.toPosition (← node.getTailPos?)))

structure Written where
  keyword : String
  /-- With its namespace. Empty if the source gives it none. -/
  name : String
  range : Range
  /-- From the keyword on, without the doc comment, attributes and modifiers. -/
  bare : Range
  /-- Where `private` goes, with the `public` or `protected` that it replaces. None if it is there, or cannot be. -/
  visibility : Option Range
  is_noncomputable : Bool
  /-- From the `:=`, `where` or first alternative. -/
  body : Option Range
deriving ToJson

/-- An attribute, instance or notation that is not `local`. -/
structure Export where
  /-- Where `local` goes, with the `scoped` that it replaces. -/
  scope : Range
  range : Range
  is_attribute : Bool
deriving ToJson

structure Command where
  role : String
  range : Range
  declarations : Array Written := #[]
  exports : Array Export := #[]
  /-- Each `sorry` or `admit`. -/
  holes : Array Range := #[]
deriving ToJson

partial def firstAtom? : Syntax → Option String
  | .atom _ value => if value.isEmpty then none else some value
  | .node _ _ parts => parts.findSome? firstAtom?
  | _ => none

def isBody (node : Syntax) : Bool := node.getPos?.isSome && [``Parser.Command.declValSimple,
  ``Parser.Command.declValEqns, ``Parser.Command.whereStructInst].contains node.getKind

def fullName (within written : Name) : Name :=
  if written.getRoot == `_root_ then written.replacePrefix `_root_ .anonymous else within ++ written

def written? (ruler : Ruler) (within : Name) (command : Syntax) : Option Written := do
  let hasModifiers := command[0].isOfKind ``Parser.Command.declModifiers
  let rest := mkNullNode (command.getArgs.extract (if hasModifiers then 1 else 0) command.getNumArgs)
  -- Quotations make other commands look like declarations, but only far from their first words.
  let parts := rest.getArgs.flatMap fun part => #[part] ++ part.getArgs
  let id := parts.find? (·.isOfKind ``Parser.Command.declId) <|> parts.findSome? (·.getArgs.find? (·.isOfKind ``Parser.Command.declId))
  let body := parts.find? isBody <|> parts.findSome? (·.getOptional?.filter isBody)
  guard <| hasModifiers || id.isSome || body.isSome
  let bare ← ruler.range? rest
  let modifiers := if hasModifiers then command[0].getArgs else #[]
  let has (word : String) := (modifiers.extract 2 modifiers.size).any (firstAtom? · == word)
  let next := ((ruler.range? (mkNullNode (modifiers.extract 4 modifiers.size))).getD bare).1
  let keyword ← if rest[0].isOfKind ``Parser.Command.instance then some "instance" else firstAtom? rest
  return {
    keyword, bare, range := ← ruler.range? command
    name := id.elim "" fun id => toString (fullName within id[0].getId)
    visibility := guard (hasModifiers && !has "private" && keyword != "example") *>
      some (((ruler.range? (mkNullNode (modifiers.extract 2 4))).elim next (·.1)), next)
    is_noncomputable := has "noncomputable"
    body := body.bind ruler.range? }

def attributeName (node : Syntax) : String :=
  if node[1][0].isIdent then toString node[1][0].getId else (firstAtom? node[1]).getD ""

/-- Attributes that say something about their own declaration alone, and that Lean refuses to make `local`. -/
def ownAttributes : List String := ["reducible", "semireducible", "irreducible", "implicit_reducible",
  "instance_reducible", "inline", "noinline", "always_inline", "macro_inline", "specialize", "expose", "no_expose",
  "match_pattern", "elab_as_elim", "deprecated", "inherit_doc", "pp_nodot", "defeq", "coe", "default_instance",
  "to_additive", "to_dual", "simps", "simps!", "reassoc", "mk_iff", "nolint"]

partial def gather (ruler : Ruler) (command : Command) : Syntax → Command
  | node@(.atom _ word) =>
    if word == "sorry" || word == "admit" then { command with holes := command.holes ++ (ruler.range? node).toArray } else command
  | node@(.node _ kind parts) => Id.run do
    let mut command := parts.foldl (gather ruler) command
    if kind == nullKind then return command
    let some index := parts.findIdx? (·.isOfKind ``Parser.Term.attrKind) | return command
    let some next := ruler.range? (mkNullNode (parts.extract (index + 1) parts.size)) | return command
    let is_attribute := kind == ``Parser.Term.attrInstance
    let isOwn := is_attribute && command.role == "declaration" &&
      (["implemented_by", "extern", "export", "init"] ++ ownAttributes).contains (attributeName node)
    if firstAtom? parts[index]! == "local" || isOwn then return command
    let scope := ((ruler.range? parts[index]!).elim next.1 (·.1), next.1)
    { command with exports := command.exports.push { scope, range := next, is_attribute } }
  | _ => command

/-- `A in B` is two commands, of which the first is a prefix. -/
partial def commandsOf (ruler : Ruler) (within : Name) (command : Syntax) : Array Command := Id.run do
  if command.isOfKind ``Parser.Command.in then
    let own := mkNullNode #[command[0], command[1]]
    return ((ruler.range? own).map fun range => gather ruler { role := "prefix", range } own).toArray ++ commandsOf ruler within command[2]
  if command.isOfKind ``Parser.Module.header then
    let parts (role : String) (nodes : Array Syntax) := nodes.filterMap ruler.range? |>.map fun range => ({ role, range } : Command)
    return parts "header" command.getArgs.pop ++ parts "import" command.getArgs.back!.getArgs
  let some range := ruler.range? command | return #[]
  if command.isOfKind ``Parser.Command.eoi then return #[]
  let members := if command.isOfKind ``Parser.Command.mutual then command[1].getArgs else #[command]
  let declarations := members.filterMap (written? ruler within)
  let role := if command.isOfKind ``Parser.Command.section then "section"
    else if command.isOfKind ``Parser.Command.namespace then "namespace"
    else if command.isOfKind ``Parser.Command.end then "end"
    else if declarations.isEmpty then "other" else "declaration"
  return #[gather ruler { role, range, declarations } command]
