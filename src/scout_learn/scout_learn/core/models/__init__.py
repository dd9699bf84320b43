"""Fitted models as plain arrays, and the file that holds them."""
