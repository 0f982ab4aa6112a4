"""Reading word vectors from text."""

from pathlib import Path

import numpy as np
import numpy.typing as npt

from regr.errors import InputError


def read_vectors(path: Path, size: int) -> tuple[list[str], npt.NDArray[np.float32]]:
    """Return the words of a GloVe or word2vec text file, and their vectors, [words, size]."""
    vectors: dict[str, npt.NDArray[np.float32]] = {}
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                fields = line.rstrip().replace("\t", " ").split(" ")
                if fields == [""] or (number == 1 and size > 1 and len(fields) == 2 and "".join(fields).isdigit()):
                    continue  # word2vec starts with its counts
                # The first word tells the width. Later ones may hold spaces, as a few in the published files do.
                found = len(fields) - 1 if not vectors else min(len(fields) - 1, size)
                if found != size:
                    raise InputError(
                        f"{path}, line {number}: a word has {found} numbers, but the size given is {size}."
                    )
                try:
                    vectors.setdefault(" ".join(fields[:-size]), np.array(fields[-size:], dtype=np.float32))
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}. A line is a word and then numbers.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"The word vectors in {path} cannot be read as UTF-8 text: {error}") from None
    table = np.array(list(vectors.values()), dtype=np.float32)
    if not vectors or not np.isfinite(table).all():
        raise InputError(f"{path} holds no word vectors, or some that are not finite.")
    return list(vectors), table
