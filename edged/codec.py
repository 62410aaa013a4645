"""Nested dataclasses and arrays as JSON plus raw buffers. No pickle, so data can never run code."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


class Codec:
    """Carries the classes that it is given, and refuses any other."""

    def __init__(self, *classes: type) -> None:
        self._classes = {cls.__name__: cls for cls in classes}

    def encode(self, value: object) -> list[Any]:
        """The JSON, then one buffer for each array."""
        buffers: list[Any] = []

        def describe(item: Any) -> object:
            if isinstance(item, np.ndarray):
                buffers.append(np.ascontiguousarray(item).reshape(-1).view(np.uint8))
                return {"$buffer": len(buffers), "dtype": item.dtype.str, "shape": item.shape}
            if isinstance(item, np.generic):
                return item.item()
            if is_dataclass(item) and type(item).__name__ in self._classes:
                named = {field.name: getattr(item, field.name) for field in fields(item)}
                return {"$class": type(item).__name__} | named
            raise TypeError(f"cannot encode a {type(item).__name__}")

        text = json.dumps(value, default=describe).encode()
        return [text, *buffers]

    def decode(self, parts: Sequence[Any]) -> Any:
        """Arrays are views of the buffers, and tuples come back as lists."""

        def build(item: dict[str, Any]) -> object:
            if "$buffer" in item:
                return np.frombuffer(parts[item["$buffer"]], item["dtype"]).reshape(item["shape"])
            return self._classes[item.pop("$class")](**item) if "$class" in item else item

        return json.loads(bytes(parts[0]), object_hook=build)
