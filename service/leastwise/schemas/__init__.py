"""Options, requests and results."""
