"""Lean's processes: starting, limiting and ending them."""
