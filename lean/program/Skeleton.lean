/-! The skeleton of a file is its text with the proofs of theorems skipped. No verdict rests on it. -/

def sourceOf (node : Syntax) : String :=
  (node.getSubstring? (withLeading := false) (withTrailing := false)).elim "" (·.toString)

def occurrences (word text : String) : Nat := (text.splitOn word).length - 1

/-- A theorem's proof, if nothing later looks into it. `:= rfl` makes a lemma for `dsimp`, and `where` declares more. -/
partial def skippableProof? (command : Syntax) : Option Syntax := do
  if command.isOfKind ``Parser.Command.in then return ← skippableProof? command[2]
  guard <| command[0].isOfKind ``Parser.Command.declModifiers && !command.hasMissing
  guard <| [some "theorem", some "lemma"].contains (firstAtom? command[1])
  let body ← command[1].getArgs.find? isBody
  let (source, own) := (sourceOf body, if body.isOfKind ``Parser.Command.whereStructInst then 1 else 0)
  guard <| !body[1].isIdent && occurrences "where" source ≤ own && occurrences "let rec" source == 0
  return body

/-- Declares a theorem by its statement alone, and runs no linter. -/
def elaborateStatement (command : Syntax) : Elab.Command.CommandElabM Unit :=
  let skipping (options : Options) := (options.setBool `debug.proofAsSorry true).setBool `warn.sorry false
  Elab.Command.withScope (fun scope => { scope with opts := skipping scope.opts }) (Elab.Command.elabCommand command)
