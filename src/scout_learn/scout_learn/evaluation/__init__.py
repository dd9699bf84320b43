"""Trials of policies, their results, and studies."""
