"""From a working file to a patch: the person's text with the proofs, and with what they need."""
