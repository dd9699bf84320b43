"""Bags and other logs, in and out."""
