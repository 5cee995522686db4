"""Tables that researchers brought."""
