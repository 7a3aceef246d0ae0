"""Who may ask, and whose models they see."""

import hashlib
import hmac
import ipaddress
import re
from functools import lru_cache

from starlette.types import Scope

from leastwise.errors import LeastwiseError
from leastwise.store.models import Models

_OWNER_AND_KEY = re.compile(r"\s*([^\s:]+)\s*:\s*([!-~]+)\s*")
_HOST_AND_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::\d+)?")
_SET_BY_PROXIES = frozenset([b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip", b"via"])


class Access:
    """The rules for a service with these `owner:key` pairs (or none) that listens on `host`, or "" if unknown."""

    def __init__(self, api_keys: str, host: str) -> None:
        self._owners = _read_keys(api_keys)
        self._on_loopback = _is_loopback(host)

    @property
    def has_several_owners(self) -> bool:
        return len(set(self._owners.values())) > 1

    def owner(self, scope: Scope) -> str:
        """Whose key the request carries; "" where there are no keys."""
        if not self._owners:
            return ""
        scheme, _, key = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        # Digests are of one length, and every one is compared, so the time taken says nothing about any key.
        offered = hashlib.sha256(key.strip()).digest()
        owners = [owner for digest, owner in self._owners.items() if hmac.compare_digest(digest, offered)]
        if not owners or scheme.lower() != b"bearer":
            detail = "The request has no key that this service knows. Send one as `Authorization: Bearer KEY`."
            raise LeastwiseError("unauthorized", detail)
        return owners[0]

    def models(self, scope: Scope) -> Models:
        """The stored models that the request may use."""
        if not self._owners and (reason := self._why_not_local(scope)):
            detail = (
                f"Without keys, stored models are served only to programs on the service's own machine, and {reason}. "
                "Set LEASTWISE_API_KEYS and send a key, or send the model's document in place of its name."
            )
            raise LeastwiseError("forbidden", detail)
        return Models(self.owner(scope))

    def _why_not_local(self, scope: Scope) -> str | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").lower()
        if not self._on_loopback:
            return "this service does not listen on loopback alone"
        # A proxy need not add a header, but a root path shows that there is one.
        if scope.get("root_path") or not _SET_BY_PROXIES.isdisjoint(headers):
            return "this request came through a proxy"
        # A page can point its own domain at 127.0.0.1, but its requests still carry that domain's name.
        if not _names_loopback(host):
            return "this request's Host is not localhost or a loopback address"
        # A browser leaves Origin off a GET that an image or a script tag makes, but says where it came from.
        own_origin = headers.get(b"origin", b"http://" + host).lower() == b"http://" + host
        if not own_origin or headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
            return "this request came from another site's page"
        return None


def _read_keys(api_keys: str) -> dict[bytes, str]:
    """Each key's digest, and its owner."""
    if not api_keys:
        return {}
    owners: dict[bytes, str] = {}
    # Blanks alone are a mistake too: to read them as no keys would open the service.
    entries = api_keys.strip().removesuffix(",").split(",")
    for place, entry in enumerate(entries, start=1):
        if not (match := _OWNER_AND_KEY.fullmatch(entry)):
            detail = f"Entry {place} of LEASTWISE_API_KEYS is not owner:key, with a key in ASCII and no spaces."
            raise LeastwiseError("invalid_request", detail)
        owner, key = match.groups()
        digest = hashlib.sha256(key.encode()).digest()
        if digest in owners and owners[digest] != owner:
            detail = f"Entry {place} of LEASTWISE_API_KEYS repeats another owner's key. Give each owner their own."
            raise LeastwiseError("invalid_request", detail)
        owners[digest] = owner
    return owners


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=16)
def _names_loopback(header: bytes) -> bool:
    match = _HOST_AND_PORT.fullmatch(header.decode("latin-1"))
    return match is not None and _is_loopback(match[1] or match[2])
