"""Where events go, and how long they are kept."""

from typing import Self

from pydantic import Field, model_validator

from edged.config.section import Section
from edged.config.values import Endpoint


class Events(Section):
    publish: Endpoint = Field(
        default="tcp://127.0.0.1:5556", description="where events are published"
    )
    replay: Endpoint = Field(
        default="tcp://127.0.0.1:5557", description="where missed events can be asked for"
    )

    @model_validator(mode="after")
    def _endpoints_differ(self) -> Self:
        if self.publish == self.replay:
            raise ValueError(f"publish and replay are both {self.replay}; give each its own")
        return self
