"""The system prompts: the sets that ship, and rendering them or a user's own."""
