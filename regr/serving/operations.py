"""What a model or an ontology offers over HTTP."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

Content: TypeAlias = dict[str, Any]  # a body, as Python values


class ServedOperation(NamedTuple):
    """What a POST to one path does.

    Attributes:
        summary: a sentence for the description.
        request_type: checks each request, and describes it.
        answer_type: describes the answer.
        examples: requests for the description, which also warm the server up.
        answer: answers one request.
        answer_together: answers several at once, each as `answer` would. It gives None if it cannot vouch for that.
    """

    summary: str
    request_type: Any
    answer_type: Any
    examples: list[Content]
    answer: Callable[[Content], Content]
    answer_together: Callable[[list[Content]], list[Content] | None] | None = None


class Served(NamedTuple):
    """A title, and the operations by their names.

    Attributes:
        share: is told of a folder that all the workers see, for what they must count together.
    """

    title: str
    operations: dict[str, ServedOperation]
    share: Callable[[Path], None] = lambda folder: None
