"""Screens that open over another and ask or show one thing."""
