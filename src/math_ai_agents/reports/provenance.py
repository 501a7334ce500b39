"""Hashes that say which inputs and files a report came from."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from math_ai_agents import __version__
from math_ai_agents.files import expanded, file_sha256, names_a_file


def _pieces(value: Any) -> Iterator[Any]:
    """The bytes of checked inputs. Two spellings of one input (5 and 5.0) give the same."""
    if hasattr(value, "fingerprint"):
        value = value.fingerprint()
    elif isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        compared = (field for field in dataclasses.fields(value) if field.compare)
        value = {field.name: getattr(value, field.name) for field in compared}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value)
    elif isinstance(value, Mapping):
        yield from _pieces(sorted(((str(k), v) for k, v in value.items()), key=lambda kv: kv[0]))
    elif isinstance(value, list | tuple | np.ndarray):
        if set(map(type, value)) <= {str, int, float}:
            yield repr(list(value)).encode()
        else:
            yield f"[{len(value)}".encode()
            for item in value:
                yield from _pieces(item)
    else:
        yield f"{value.item() if isinstance(value, np.generic) else value!r},".encode()


def inputs_sha256(inputs: Any) -> str:
    """A hash of inputs: plain data, arrays, worlds and logs."""
    digest = hashlib.sha256()
    for piece in _pieces(inputs):
        digest.update(piece)
    return digest.hexdigest()


def provenance(given: Mapping[str, Any], checked: BaseModel) -> dict[str, Any]:
    """The lab's version, a hash of the checked inputs, and each file read, by its name alone.

    An input that came from Gymnasium adds its version, and a hash of its table if it has one.
    """
    files = [
        {"input": name, "name": Path(path).name, "sha256": file_sha256(path)}
        for name, value in given.items()
        for path in (value if name == "results" and isinstance(value, list | tuple) else [value])
        if names_a_file(path) and expanded(path).is_file()
    ]
    environments = [
        {"input": name, **value.origin} for name, value in checked if getattr(value, "origin", None)
    ]
    found = {"lab_version": __version__, "inputs_sha256": inputs_sha256(checked), "files": files}
    return found | ({"environments": environments} if environments else {})
