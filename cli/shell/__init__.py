"""What all commands share: their options, and printing."""
