"""The forward search on the web: jobs, the linked plots, and the way into a lineup."""
