"""Lineups: building, keeping and revealing them."""
