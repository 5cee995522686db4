"""Witnesses, the trials that they are given and their answers."""
