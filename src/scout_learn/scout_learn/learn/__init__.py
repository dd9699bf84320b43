"""Splits, estimators, metrics and the fitting of each kind of model."""
