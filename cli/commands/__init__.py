"""The commands, a family a module. Each imports what it needs when it runs."""
