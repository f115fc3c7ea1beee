"""The input pipeline: how much training waits for it, and which stage is to blame."""
