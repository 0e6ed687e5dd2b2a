/-! The program's three roles. -/

def run (role : List String) : IO UInt32 := do
  if role.head? == "serve" then return ← serve (role.contains "casts")
  -- Terms can be deep, and only a thread's stack size can be set from the command line.
  IO.ofExcept (← IO.asTask (if role == ["judge"] then judge else compile) .dedicated).get
  -- Tasks that the file left running must not keep the process alive.
  IO.Process.exit 0
