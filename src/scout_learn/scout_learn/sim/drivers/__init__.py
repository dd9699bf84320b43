"""Drivers that learn nothing."""
