"""A client of the service."""

from leastwise.client.calls import Client

__all__ = ["Client"]
