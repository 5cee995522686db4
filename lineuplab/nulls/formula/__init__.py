"""R-style model formulas, read by a parser of their own and computed from an allow-list."""
