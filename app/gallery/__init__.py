"""Ready-made lineups that anyone can try."""
