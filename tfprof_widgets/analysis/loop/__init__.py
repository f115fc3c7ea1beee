"""A closer look at one host's recurring steps than their categories give. Findings and their gains rest on it."""
