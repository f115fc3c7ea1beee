"""What the events mean: roles, nesting, links, ops and steps. Framework differences end here."""
