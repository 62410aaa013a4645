"""The base of every part of the config."""

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _heading_alone_means_defaults(cls, value: object) -> object:
        return {} if value is None else value
