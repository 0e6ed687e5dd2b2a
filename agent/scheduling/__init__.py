"""Batches: many attempts at many problems, each an ordinary run."""
