"""A query's result as numpy arrays, a batch at a time. DuckDB streams only through Arrow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from math_ai_agents.worlds.tables.cells import Batch, Cells, Coded, Texts
from math_ai_agents.worlds.values import Bools


class StreamError(Exception):
    """The query failed part of the way through."""


def _cells(array: Any) -> Cells:
    """A copy of one column. The query must turn null text into empty text."""
    import nanoarrow

    def bits(buffer: Any) -> Bools:
        return np.asarray(buffer.unpack_bits(array.offset, len(array)))

    validity, content, *text = array.buffers
    end = array.offset + len(array)
    if text:
        return Texts(np.array(content)[array.offset : end + 1], np.frombuffer(text[0], "u1").copy())
    is_flag = array.schema.type == nanoarrow.Type.BOOL
    values = bits(content) if is_flag else np.array(content)[array.offset : end]
    if not len(validity) or (present := bits(validity)).all():
        return values
    distinct, codes = np.unique(values[present], return_inverse=True)
    with_blanks = np.full(len(values), len(distinct))
    with_blanks[present] = codes
    return Coded([*distinct.tolist(), None], with_blanks)


def stream(relation: Any) -> Iterator[Batch]:
    """The batches of a DuckDB relation of integers, doubles, booleans and text."""
    import nanoarrow

    try:
        with nanoarrow.ArrayStream(relation) as batches:
            names = [field.name for field in batches.schema.fields]
            for batch in filter(len, batches):
                yield dict(zip(names, map(_cells, batch.iter_children()), strict=True))
    except RuntimeError as error:
        raise StreamError(getattr(error, "message", error)) from None
