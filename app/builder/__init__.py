"""From a question about data to an order for lineups, one at a time or in bulk."""
