"""Scan geometry, the remembered surroundings, and whether the sensors agree."""
