"""A comparison as sentences, as tabs, and as text."""
