"""The HTTP service. It translates between requests and operations, and holds no statistics."""

from typing import TYPE_CHECKING, Any

__all__ = ["create_app"]

if TYPE_CHECKING:
    from leastwise.web.app import create_app
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use: the server sets NumPy's thread count before anything imports it.
        if name != "create_app":
            raise AttributeError(f"module 'leastwise.web' has no attribute {name!r}")
        from leastwise.web.app import create_app

        return create_app
