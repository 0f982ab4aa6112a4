"""The XML Schema datatypes. A literal is a text, its *lexical form*, together with the IRI of a datatype.

All such texts are read here. `exact_value` keeps to the specification, for reasoning and checking. `from_lexical` gives
plain Python values to compute with, and also takes the other spellings that Python does, such as "inf".

Values lie in *value spaces*, which share nothing: the exact numbers, the doubles, the dates and so on.
"""

import math
import re
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from regr.errors import InputError
from regr.rdf.iris import local_name
from regr.rdf.namespaces import OWL, RDF, XSD

# The least and the greatest value of each integer type.
INTEGER_RANGES: dict[str, tuple[float, float]] = {
    XSD + "integer": (-math.inf, math.inf),
    XSD + "nonNegativeInteger": (0, math.inf),
    XSD + "positiveInteger": (1, math.inf),
    XSD + "nonPositiveInteger": (-math.inf, 0),
    XSD + "negativeInteger": (-math.inf, -1),
    XSD + "long": (-(2**63), 2**63 - 1),
    XSD + "int": (-(2**31), 2**31 - 1),
    XSD + "short": (-(2**15), 2**15 - 1),
    XSD + "byte": (-(2**7), 2**7 - 1),
    XSD + "unsignedLong": (0, 2**64 - 1),
    XSD + "unsignedInt": (0, 2**32 - 1),
    XSD + "unsignedShort": (0, 2**16 - 1),
    XSD + "unsignedByte": (0, 2**8 - 1),
}

# The Python type of each datatype's values.
PYTHON_TYPES: dict[str, type] = {
    **dict.fromkeys(INTEGER_RANGES, int),
    **dict.fromkeys((XSD + "decimal", XSD + "double", XSD + "float", OWL + "real"), float),
    **dict.fromkeys((XSD + "string", XSD + "token", XSD + "anyURI", RDF + "PlainLiteral"), str),
    **dict.fromkeys((XSD + "dateTime", XSD + "dateTimeStamp"), datetime),
    XSD + "date": date,
    XSD + "time": time,
    XSD + "boolean": bool,
    XSD + "base64Binary": bytes,
}

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_SPECIAL_DOUBLES = {"inf": "INF", "-inf": "-INF", "nan": "NaN"}  # as Python and as XML Schema spell them
_ZONE_OF_DATE = re.compile(r"(?<=-\d\d-\d\d)(Z|[-+](0\d|1[0-4]):[0-5]\d)\Z")
_END_OF_DAY = re.compile(r"(?<![^T])24:00:00(?:\.0+)?(?![.\d])")

_ZONE = r"(?:Z|[+-]\d\d:\d\d)"
_DAY = r"-?\d{4,}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d(?:\.\d+)?"
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)"
_RATIONAL = r"[+-]?\d{1,99}/\d{1,99}"
_DOUBLE = rf"{_DECIMAL}(?:[eE][+-]?\d+)?|[+-]?INF|NaN"
_DURATION = r"-?P(?=.)(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=.)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?)?"
# The kinds of string, each with the pattern of its values.
_STRINGS = {
    XSD + "string": r"(?s).*",
    XSD + "normalizedString": r"[^\t\n\r]*",
    XSD + "token": r"(?:[^ \t\n\r]+(?: [^ \t\n\r]+)*)?",
    XSD + "language": r"[a-zA-Z]{1,8}(?:-[a-zA-Z0-9]{1,8})*",
    XSD + "Name": r"(?:[^\W\d]|:)[\w.:-]*",
    XSD + "NCName": r"[^\W\d][\w.-]*",
    XSD + "NMTOKEN": r"[\w.:-]+",
}


class DataValue(NamedTuple):
    """What a literal stands for. Two literals are one value exactly if these are equal.

    Attributes:
        space: the name of its value space.
        value: a Python value. Those of one space can be compared.
    """

    space: str
    value: Any


def exact_value(text: str, datatype: str) -> DataValue | None:
    """Return what a literal stands for, or None if its text is no value of its datatype.

    A literal of a datatype that regr does not know stands for its own text, in a space of that datatype's name.
    """
    if datatype in _STRINGS:
        return DataValue("string", text) if re.fullmatch(_STRINGS[datatype], text) else None
    if datatype not in _READERS:
        return DataValue(datatype, text)
    pattern, space, read = _READERS[datatype]
    trimmed = text.strip()
    if not re.fullmatch(pattern, trimmed, re.ASCII):
        return None
    try:
        value = read(trimmed)
    except (ValueError, ArithmeticError):  # such as the 30th of February, or 1/0
        return None
    if datatype in INTEGER_RANGES and not is_integer_of(value, datatype):
        return None
    return DataValue(space, value)


def value_space(datatype: str) -> str | None:
    """Return the space in which a datatype's values lie, or None if regr does not know the datatype."""
    if datatype in _STRINGS:
        return "string"
    return _READERS[datatype][1] if datatype in _READERS else None


def is_integer_of(number: Decimal | Fraction, datatype: str) -> bool:
    """Whether an exact number is a value of one of the integer types."""
    least, greatest = INTEGER_RANGES[datatype]
    is_whole = number.denominator == 1 if isinstance(number, Fraction) else number == number.to_integral_value()
    return is_whole and Decimal(least) <= number <= Decimal(greatest)


def is_decimal(number: Decimal | Fraction) -> bool:
    """Whether an exact number's digits come to an end, which they do if its denominator divides a power of ten."""
    if isinstance(number, Decimal):
        return True
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


def from_lexical(text: str, datatype: str) -> Any:
    """Return the Python value of a literal, or None if its datatype is not in `PYTHON_TYPES`.

    Raises:
        InputError: if the text is no value of the datatype.
    """
    python_type: Any = PYTHON_TYPES.get(datatype)
    if python_type is None:
        return None
    try:
        if python_type is bool:
            return _BOOLEANS[text.strip()]
        if python_type is bytes:
            return b64decode("".join(text.split()), validate=True)
        if python_type in (datetime, date, time):
            return _moment(text.strip(), python_type)
        return python_type(text)
    except (KeyError, ValueError, OverflowError):
        raise InputError(f"{text[:60]!r} is no {local_name(datatype)}") from None


def to_lexical(value: object) -> tuple[str, str] | None:
    """Return the text and the datatype of the literal for a Python value, or None if no datatype has such values."""
    match value:
        case str():
            return value, XSD + "string"
        case bool():  # before int, of which it is a subclass
            return str(value).lower(), XSD + "boolean"
        case int():
            return str(int(value)), XSD + "integer"
        case float():
            text = repr(float(value))
            return _SPECIAL_DOUBLES.get(text, text), XSD + "double"
        case Decimal() if value.is_finite():
            return format(value, "f"), XSD + "decimal"
        case datetime():  # before date, likewise
            return value.isoformat(), XSD + "dateTime"
        case date():
            return value.isoformat(), XSD + "date"
        case time():
            return value.isoformat(), XSD + "time"
        case bytes():
            return b64encode(value).decode(), XSD + "base64Binary"
    return None


def zoned(value: Any) -> Any:
    """Take a time with no zone as UTC, so that any two can be put in order. Any other value stays as it is."""
    lacks_zone = isinstance(value, (datetime, time)) and value.tzinfo is None
    return value.replace(tzinfo=UTC) if lacks_zone else value


def _moment(text: str, python_type: Any) -> Any:
    """Read a date or a time, also in the two forms that XML Schema has and Python lacks."""
    if python_type is date:  # a date with a time zone stands for that day of the calendar
        return date.fromisoformat(_ZONE_OF_DATE.sub("", text))
    from_midnight = _END_OF_DAY.sub("00:00:00", text)
    value = python_type.fromisoformat(from_midnight)
    if python_type is datetime and from_midnight != text:
        return value + timedelta(days=1)
    return value


def _single(text: str) -> float:
    """Read a number, rounded to a 32-bit float. One that is too large becomes an infinity."""
    try:
        rounded: float = struct.unpack("<f", struct.pack("<f", float(text)))[0]
    except OverflowError:
        return float(text) * float("inf")
    return rounded


def _day(text: str) -> tuple[int, ...]:
    """Return the year, month and day of a date, or those of them that it has. Python's own dates start at year 1."""
    unzoned = re.sub(rf"{_ZONE}$", "", text)
    year, *rest = map(int, re.split(r"(?<=\d)-", unzoned))
    year_of_the_same_length = 2000 + year % 400
    date(year_of_the_same_length, *[*rest, 1, 1][:2])  # raises if there is no such day
    return year, *rest


def _instant(text: str) -> Any:
    return zoned(_moment(text, datetime))


def _time_of_day(text: str) -> Any:
    return zoned(_moment(text, time))


# For each datatype: the pattern of its texts, its value space, and the way from a text to its value.
_READERS: dict[str, tuple[str, str, Callable[[str], Any]]] = {
    **dict.fromkeys(INTEGER_RANGES, (r"[+-]?\d+", "number", Decimal)),
    XSD + "decimal": (_DECIMAL, "number", Decimal),
    OWL + "rational": (_RATIONAL, "number", Fraction),
    XSD + "double": (_DOUBLE, "double", float),
    XSD + "float": (_DOUBLE, "float", _single),
    XSD + "boolean": ("true|false|1|0", "boolean", _BOOLEANS.get),
    XSD + "dateTime": (rf"{_DAY}T{_CLOCK}{_ZONE}?", "dateTime", _instant),
    XSD + "dateTimeStamp": (rf"{_DAY}T{_CLOCK}{_ZONE}", "dateTime", _instant),
    XSD + "date": (rf"{_DAY}{_ZONE}?", "date", _day),
    XSD + "gYearMonth": (rf"-?\d{{4,}}-\d\d{_ZONE}?", "gYearMonth", _day),
    XSD + "gYear": (rf"-?\d{{4,}}{_ZONE}?", "gYear", _day),
    XSD + "time": (rf"{_CLOCK}{_ZONE}?", "time", _time_of_day),
    XSD + "duration": (_DURATION, "duration", str),
    XSD + "hexBinary": (r"(?:[0-9a-fA-F]{2})*", "hexBinary", bytes.fromhex),
    XSD + "anyURI": (r"\S*", "anyURI", str),
}
