"""Slow work. Huey carries job ids to a worker; the `jobs` table is the record."""
