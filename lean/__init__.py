"""Everything that talks to Lean. Nothing here knows of a model."""
