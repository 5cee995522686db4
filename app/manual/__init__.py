"""The manual in docs/, served by the app so that it needs no network."""
