"""A file's project: its toolchain, Lake, and what it imports."""
