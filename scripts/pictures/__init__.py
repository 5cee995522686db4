"""Makes the manual's pictures and printed output from the real product."""
