"""coprover's own Lean program: the language server's worker, the compiler and the judge."""
