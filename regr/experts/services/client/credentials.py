"""The secrets that go with a call: read from the environment, and kept out of messages and logs."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from string import Template
from typing import Any
from urllib.parse import quote, quote_plus

from httpx import URL

from regr.errors import DeclarationError
from regr.storage.arguments import Access, NotDataError

_SECRET_NAME = re.compile(r"authorization|cookie|secret|passw|signature|(token|key)$", re.IGNORECASE)
_VARIABLE_ALONE = re.compile(r"((Bearer|Basic|Token) )?\$(\w+|\{\w+\})", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}|[0-9a-fA-F-]{36}")  # the second is a UUID
_PUBLIC_FIELDS = ("accept", "accept-language", "content-type", "api-version")
_PRINTABLE_ASCII = re.compile(r"[ -~]+")
_SHORTEST_SECRET = 8  # a shorter value can turn up in a reply by chance
_HTTP_LOGS = ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.http2", "httpcore.proxy", "httpcore.socks")
_in_use: ContextVar["Credentials | None"] = ContextVar("credentials", default=None)


class Credentials:
    """Headers and query parameters in which `${NAME}` stands for an environment variable, read at each call."""

    def __init__(self, headers: Mapping[str, str], params: Mapping[str, str], url: URL) -> None:
        self._headers = {name: Template(str(value)) for name, value in headers.items()}
        self._params = {name: Template(str(value)) for name, value in params.items()}
        self._variables: set[str] = set()
        for name, template in [*self._headers.items(), *self._params.items()]:
            if not template.is_valid():
                raise DeclarationError(f"{name!r} has a stray $. Write ${{NAME}} for a variable, or $$ for a dollar.")
            variables = template.get_identifiers()
            if not variables:
                _refuse_written_secret(name)
            self._variables.update(variables)
        for name in url.params:
            _refuse_written_secret(name)
        self.filled()  # so that a missing variable is reported now

    def filled(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the headers and the parameters, with the variables' present values."""
        values = self._values()
        for name, value in values.items():
            if not _PRINTABLE_ASCII.fullmatch(value):
                raise DeclarationError(f"Set the environment variable {name} to one line of ASCII text.")
        headers = {name: template.substitute(values) for name, template in self._headers.items()}
        params = {name: template.substitute(values) for name, template in self._params.items()}
        return headers, params

    def redact(self, text: str) -> str:
        """Put each variable's name in place of its value."""
        for name, value in self._values().items():
            if len(value) >= _SHORTEST_SECRET:
                for spelling in _spellings(value):
                    text = text.replace(spelling, f"${{{name}}}")
        return text

    def occur_in(self, text: str) -> bool:
        return self.redact(text) != text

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


def require_nothing_secret(arguments: Mapping[str, Any]) -> None:
    """Raise `NotDataError` unless the arguments of an `HttpExpert` or a `RemoteModel` can be saved.

    Any text in a header or a query may be a key. In a URL's path only its looks tell, and in a request's body its name.
    """
    fields = _sent_fields(arguments)
    for url in map(URL, _addresses(arguments)):
        fields += url.params.multi_items()
        if _looks_like_key(url.path):
            raise NotDataError(f"a URL of {url.host} with a part of its path that may be a secret")
    for name, value in fields:
        if name.lower() not in _PUBLIC_FIELDS and not _VARIABLE_ALONE.fullmatch(value):
            raise NotDataError(f"a value for {name!r} that may be a secret. Give it as '${{MY_VARIABLE}}'")
    for name in _names_within(arguments.get("body")):
        if _SECRET_NAME.search(name):
            raise NotDataError(f"a value for {name!r} that may be a secret")


def accesses_of_calls(arguments: Mapping[str, Any]) -> list[Access]:
    """Return the addresses that an `HttpExpert` with these arguments would call, and the variables it would send."""
    accesses = [Access(address, "sends data to") for address in _addresses(arguments)]
    for _, value in _sent_fields(arguments):
        accesses += [Access(name, "sends the environment variable") for name in Template(value).get_identifiers()]
    return accesses


def _addresses(arguments: Mapping[str, Any]) -> list[str]:
    """Return the URL, and those that a redirect may lead to."""
    redirects = arguments.get("allow", ())
    if isinstance(redirects, str):
        redirects = [redirects]
    return [str(address) for address in (arguments["url"], *redirects)]


def _looks_like_key(path: str) -> bool:
    """Whether a path has a long run of letters and digits, which no word and no number is."""
    return any(not run.isalpha() and not run.isdigit() for run in _LONG_RUN.findall(path))


def _sent_fields(arguments: Mapping[str, Any]) -> list[tuple[str, str]]:
    headers = arguments.get("headers") or {}
    params = arguments.get("params") or {}
    return [(name, str(value)) for name, value in (*headers.items(), *params.items())]


def _names_within(fields: object) -> Iterator[str]:
    """Yield the keys of JSON data, however deep they lie."""
    if isinstance(fields, list | tuple):
        for member in fields:
            yield from _names_within(member)
    if isinstance(fields, Mapping):
        for name, value in fields.items():
            yield str(name)
            yield from _names_within(value)


def _refuse_written_secret(name: str) -> None:
    if _SECRET_NAME.search(name):
        raise DeclarationError(
            f"{name!r} looks like a credential, and those come from the environment. "
            f"Give it under headers= or params= as {{{name!r}: '${{MY_VARIABLE}}'}}."
        )


def _spellings(value: str) -> list[str]:
    """Return a value as it stands plain, in JSON, in a Python string and in a URL."""
    in_json = value.replace("\\", "\\\\").replace('"', '\\"')
    with_escaped_slashes = in_json.replace("/", "\\/")
    in_python = repr(value)[1:-1]
    return [value, in_json, with_escaped_slashes, in_python, quote_plus(value), quote(value)]


def _blank_credentials(record: logging.LogRecord) -> bool:
    """A logging filter that lets every record pass, without the credentials of the call under way."""
    credentials = _in_use.get()
    if credentials and credentials.occur_in(record.getMessage()):
        record.msg = credentials.redact(record.getMessage())
        record.args = ()
    return True
