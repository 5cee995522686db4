"""From layers on shared axes to pixels. It knows nothing of tables or of the kinds of plot."""
