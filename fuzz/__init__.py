"""Fuzzing. See docs/limits.md."""
