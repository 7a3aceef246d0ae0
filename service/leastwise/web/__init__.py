"""The HTTP service. It translates between requests and operations, and holds no statistics."""
