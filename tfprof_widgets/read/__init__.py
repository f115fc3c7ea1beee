"""Finding runs, and turning the bytes of a capture into columns."""
