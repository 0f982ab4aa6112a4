"""The first checks of a request: whom it is addressed to, and how large it is."""

from collections.abc import Container
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.requests import Request


def is_misdirected(request: Request, allowed_hosts: Container[str] = ()) -> bool:
    """Whether a request came over loopback, but under a host name that someone else may own.

    A web page can point its own name at 127.0.0.1. The browser then takes the server for part of that site, and lets
    the page read the replies. Such a request always bears the page's name, and never "localhost" or a bare address.

    Args:
        allowed_hosts: further names of this server, in lower case.
    """
    arrived_at, _ = request.scope.get("server") or ("", None)
    address = _address(arrived_at)
    if address is None or not address.is_loopback:
        return False
    try:
        name = urlsplit("//" + request.headers.get("host", "")).hostname or ""
    except ValueError:
        return True
    return name != "localhost" and name not in allowed_hosts and _address(name) is None


async def read_body(request: Request, max_bytes: int) -> bytes | None:
    """Return a request's body, or None as soon as it is known to be larger than `max_bytes`."""
    announced = request.headers.get("content-length", "")
    if announced.isdecimal() and float(announced) > max_bytes:  # a float takes any number of digits
        return None
    body = bytearray()
    async for chunk in request.stream():  # a chunked body announces no length
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)


@lru_cache(maxsize=32)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    """Return the IP address that a text is, or None for a name."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
