"""Comparing batches."""
