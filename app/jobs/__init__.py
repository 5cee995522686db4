"""Slow work. Huey holds the queue and runs the worker; the `jobs` table records what users see."""
