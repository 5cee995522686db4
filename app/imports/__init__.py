"""Decoys and images that researchers made elsewhere."""
