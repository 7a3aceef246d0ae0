"""Fit, predict, correlate and grow: a validated request in, a result out."""
