"""Internal: one run of a rule, from its selectors to its Recommendations. It only reads."""
