"""A researcher's finished lineups: the list, the page of one, downloads, changes and deletion."""
