"""A client of the service."""

from leastwise.client.remote import Client

__all__ = ["Client"]
