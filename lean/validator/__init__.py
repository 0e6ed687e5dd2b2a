"""Deciding whether a submission proves its challenge. Nothing else may say so."""
