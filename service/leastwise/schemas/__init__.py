"""Requests, results and the model document."""
