"""Where calls may go, and the secrets that go with them."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from string import Template
from urllib.parse import quote, quote_plus

from httpx import URL, InvalidURL

from regr.errors import DeclarationError
from regr.experts.services.errors import EndpointError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SECRET_NAME = re.compile(r"authorization|cookie|secret|passw|signature|(token|key)$", re.IGNORECASE)
_SHORTEST_SECRET = 8  # a shorter value can turn up in a reply by chance
_HTTP_LOGS = ("httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "http2", "proxy", "socks")))
_in_use: ContextVar["Credentials | None"] = ContextVar("credentials", default=None)


def read_url(address: str | URL) -> URL:
    try:
        url = URL(address)
    except (InvalidURL, TypeError) as error:
        raise EndpointError(f"An endpoint is no valid URL: {error}.") from None
    if url.userinfo:
        raise EndpointError(
            f"{public(url)} has a user name or password in it. Send those in a header, from the environment."
        )
    if url.scheme not in ("http", "https") or not url.host:
        raise EndpointError(f"{public(url)!r} is no endpoint. It must start with http:// or https:// and a host.")
    return url


def public(url: URL) -> str:
    """Return a URL without the parts in which secrets travel."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


class Endpoints:
    """URLs, each with all that lies under its path on the same scheme, host and port."""

    def __init__(self, prefixes: str | Iterable[str]) -> None:
        self._prefixes = [read_url(prefix) for prefix in ([prefixes] if isinstance(prefixes, str) else prefixes)]
        self.secure = any(prefix.scheme == "https" for prefix in self._prefixes)

    def __contains__(self, url: URL) -> bool:
        # The parser has resolved plain dot segments. These are the disguised ones, which a server may resolve.
        if re.search(r"(^|/)\.\.([/;]|$)|\\|%2e|%2f|%5c", url.path, re.IGNORECASE):
            return False
        return any(
            (url.scheme, url.host, url.port) == (prefix.scheme, prefix.host, prefix.port)
            and f"{url.path}/".startswith(f"{prefix.path.rstrip('/')}/")
            for prefix in self._prefixes
        )


class Credentials:
    """Headers and query parameters in which `${NAME}` stands for an environment variable, read at each call."""

    def __init__(self, headers: Mapping[str, str], params: Mapping[str, str], url: URL) -> None:
        self._headers = {name: Template(str(value)) for name, value in headers.items()}
        self._params = {name: Template(str(value)) for name, value in params.items()}
        self._variables: set[str] = set()
        written = [(name, Template("")) for name in url.params]
        for name, template in [*self._headers.items(), *self._params.items(), *written]:
            if not template.is_valid():
                raise DeclarationError(f"{name!r} has a stray $. Write ${{NAME}} for a variable, or $$ for a dollar.")
            if _SECRET_NAME.search(name) and not template.get_identifiers():
                raise DeclarationError(
                    f"{name!r} looks like a credential, and those come from the environment. "
                    f"Give it under headers= or params= as {{{name!r}: '${{MY_VARIABLE}}'}}."
                )
            self._variables.update(template.get_identifiers())
        self.filled()

    def filled(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the headers and the parameters."""
        values = self._values()
        for name, value in values.items():
            if not re.fullmatch(r"[ -~]+", value):
                raise DeclarationError(f"Set the environment variable {name} to one line of ASCII text.")
        return (
            {name: template.substitute(values) for name, template in self._headers.items()},
            {name: template.substitute(values) for name, template in self._params.items()},
        )

    def redact(self, text: str) -> str:
        """Put each variable's name in place of its value, whether that stands plain, quoted or URL-encoded."""
        for name, value in self._values().items():
            if len(value) >= _SHORTEST_SECRET:
                quoted = value.replace("\\", "\\\\").replace('"', '\\"')
                forms = (quoted, quoted.replace("/", "\\/"), repr(value)[1:-1], quote_plus(value), quote(value))
                for form in (value, *forms):
                    text = text.replace(form, f"${{{name}}}")
        return text

    @contextmanager
    def kept_from_logs(self) -> Iterator[None]:
        """Blank them in what httpx logs from this thread, such as a status line or a header that echoes them."""
        if self._variables:
            for name in _HTTP_LOGS:
                logging.getLogger(name).addFilter(_blank_credentials)  # which adds it once
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def _values(self) -> dict[str, str]:
        return {name: os.environ.get(name, "").strip() for name in self._variables}


def _blank_credentials(record: logging.LogRecord) -> bool:
    if credentials := _in_use.get():
        message = record.getMessage()
        if (blanked := credentials.redact(message)) != message:
            record.msg, record.args = blanked, ()
    return True
