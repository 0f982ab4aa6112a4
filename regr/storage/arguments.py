"""Objects that remember the arguments that they were made with, so that a saved model can make them again.

A constructor's signature is thus the only description of a sensor. The names of its parameters are written into saved
models, so they cannot change.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, wraps
from inspect import Parameter, Signature, signature
from typing import Any, ClassVar, NamedTuple, Self

_PLAIN_DEFAULTS = (type(None), bool, int, float, str, tuple)
_COMPARABLE = (bool, int, float, str, set)


class Access(NamedTuple):
    """Something outside a model's folder that an object would use, and that the user must therefore allow.

    Attributes:
        name: what the user lists to allow it, such as an address.
        use: what is done with it, as in "sends data to".
    """

    name: str
    use: str


class NotDataError(Exception):
    """An argument is code, or may be a secret, so only the script can give it. The message is a noun phrase for it."""


class Declared:
    """Remembers the arguments of its constructor, whatever a subclass's signature is.

    Attributes:
        local_arguments: those that belong to one machine, such as a cache file. They are neither saved nor loaded.
    """

    local_arguments: ClassVar[tuple[str, ...]] = ()
    _given_arguments: Mapping[str, Any] = {}
    _first_attributes: Mapping[str, Any] = {}  # those that stand for an argument, as the constructor left them

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        is_built_in = cls.__module__.startswith("regr.")  # a user's class is code, and is never made from a folder
        if is_built_in and "__init__" in vars(cls):
            cls.__init__ = _remembering(cls.__init__)  # type: ignore[method-assign]

    def saved_arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments by name. Where an attribute of that name was changed since, its value.

        Raises:
            NotDataError: if one must not be saved.
        """
        arguments = dict(self._given_arguments)
        for name, first in self._first_attributes.items():
            present = getattr(self, name)
            if _differs(present, first):
                arguments[name] = present
        return {name: value for name, value in arguments.items() if name not in self.local_arguments}

    @classmethod
    def accesses(cls, arguments: Mapping[str, Any]) -> list[Access]:
        """Return all that an object would use outside a model's folder. Loading asks this before it makes one.

        Args:
            arguments: by name, as the folder gives them. Nothing has checked them.
        """
        return []

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Make an object again.

        Args:
            arguments: what `saved_arguments` returned.
        """
        for name in cls.local_arguments:
            if name in arguments:
                raise ValueError(f"{cls.__name__} is given {name}, which no saved model has")
        positional = []
        keywords = dict(arguments)
        for parameter in _passed_by_position(cls.__init__):
            if parameter.kind is Parameter.VAR_POSITIONAL:
                positional += keywords.pop(parameter.name, ())
            else:
                positional.append(keywords.pop(parameter.name))
        return cls(*positional, **keywords)


@cache
def _passed_by_position(constructor: Callable[..., None]) -> list[Parameter]:
    """Return a constructor's `*inputs`, if it has such, and the parameters before it. All others take keywords."""
    _, *parameters = signature(constructor).parameters.values()
    for place, parameter in enumerate(parameters):
        if parameter.kind is Parameter.VAR_POSITIONAL:
            return parameters[: place + 1]
    return []


def _remembering(constructor: Callable[..., None]) -> Callable[..., None]:
    """Wrap a constructor so that it notes its arguments, unless a subclass's constructor is calling it."""
    parameters = signature(constructor)

    @wraps(constructor)
    def construct(self: Declared, /, *positional: Any, **keywords: Any) -> None:
        positional = tuple(map(_rereadable, positional))
        keywords = {name: _rereadable(value) for name, value in keywords.items()}
        constructor(self, *positional, **keywords)
        if type(self).__init__ is construct:
            _remember(self, _by_name(parameters, (self, *positional), keywords))

    return construct


def _remember(made: Declared, given: dict[str, Any]) -> None:
    """Note a new object's arguments, and the attributes through which a script may change them later."""
    attributes = vars(made)
    first_attributes = {}
    for name, value in given.items():
        if name in attributes and attributes[name] is value:
            first_attributes[name] = value
            continue
        if isinstance(attributes.get(name), _COMPARABLE):  # a standard form of the argument, such as a list's set
            first_attributes[name] = copy(attributes[name])
        if isinstance(value, list | dict | set):  # the caller may go on to change what the constructor has only read
            given[name] = copy(value)
    attributes["_given_arguments"] = given
    attributes["_first_attributes"] = first_attributes


def _differs(present: Any, first: Any) -> bool:
    """Other values are compared by identity, since `==` of arrays gives no truth value."""
    if isinstance(first, _COMPARABLE) and type(present) is type(first):
        return bool(present != first)
    return present is not first


def _rereadable(value: Any) -> Any:
    """Turn an iterator, which the constructor would use up, into a list. A callable one is meant as a function."""
    is_used_up = isinstance(value, Iterator) and not callable(value)
    return list(value) if is_used_up else value


def _by_name(parameters: Signature, positional: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """Name a call's arguments. Plain defaults are among them, so that a later release may have other ones."""
    given = parameters.bind(*positional, **keywords).arguments
    named: dict[str, Any] = {}
    for name, parameter in list(parameters.parameters.items())[1:]:
        if parameter.kind is Parameter.VAR_KEYWORD:
            named |= given.get(name, {})
        elif name in given:
            named[name] = given[name]
        elif isinstance(parameter.default, _PLAIN_DEFAULTS):
            named[name] = parameter.default
    return named
