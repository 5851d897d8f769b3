"""Dataclasses of parallel arrays."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")


def picked(record: Record, which: Any) -> Record:
    """Some of the rows."""
    return type(record)(*(getattr(record, field.name)[which] for field in fields(record)))  # type: ignore[arg-type]


def joined(records: list[Record]) -> Record:
    names = [field.name for field in fields(records[0])]  # type: ignore[arg-type]
    return type(records[0])(*(np.concatenate([getattr(each, name) for each in records]) for name in names))
