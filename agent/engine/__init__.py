"""The engine: the process that owns a run, drives its loop and answers its viewers."""
