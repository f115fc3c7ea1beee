"""Training runs with one fault put there on purpose, and healthy ones: the cases of the scoreboard.

A case is a function of a `Run`. With `run.fixed`, it applies the fix that is expected to be advised.
"""
