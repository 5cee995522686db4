"""Lineups that were drawn elsewhere: a zip of images with a key table."""
