"""Studies: their design, their lineups and who may see them."""
