"""Each allocator's events: its timeline, what was live at any moment, its growth, and running out."""
