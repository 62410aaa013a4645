"""The base of every part of the config."""

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _heading_alone_means_defaults(cls, value: object) -> object:
        return {} if value is None else value


def _on_if_named(value: object, info: ValidationInfo) -> object:
    # Only a file has a context. From a program, None means absent.
    return {} if value is None and info.context else value


OnIfNamed = BeforeValidator(_on_if_named)
"""For an optional section: its heading alone turns it on, with its defaults."""
