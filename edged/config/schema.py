"""Every config key, with its type, bounds and default."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from edged.config.defaults import default_inspectors, default_state_dir
from edged.config.events import Events
from edged.config.grading import Grading
from edged.config.modbus import ModbusClient, ModbusServer
from edged.config.mqtt import Mqtt
from edged.config.opcua import OpcUa
from edged.config.section import Section
from edged.config.stops import Stops
from edged.config.values import (
    AnyCase,
    File,
    Folder,
    Name,
    Pitch,
    Recording,
    Speed,
    any_case,
)
from edged.config.webhooks import Webhook


class _Camera(Section):
    mm_per_pixel: Pitch = Field(description="millimetres of cloth a pixel, across the cloth")
    mm_per_line: Pitch = Field(description="millimetres of cloth a line, along the cloth")
    lines_per_frame: int = Field(default=32, ge=1, le=65_536, description="lines in each frame")


class ReplayCamera(_Camera):
    type: Literal["replay"] = Field(default="replay", description="plays recorded images")
    path: Recording = Field(description="an image or a folder of images, whose rows are lines")
    speed_m_per_min: Speed = Field(
        default="max", description="cloth speed, or max for as fast as it can be inspected"
    )


class SimulatorCamera(_Camera):
    type: Literal["simulator"] = Field(default="simulator", description="weaves simulated cloth")
    mm_per_pixel: Pitch = Field(default=0.2, description="millimetres a pixel, across the cloth")
    mm_per_line: Pitch = Field(default=0.2, description="millimetres a line, along the cloth")
    weave: Annotated[Literal["plain", "twill", "box", "dot", "star", "stripe"], AnyCase] = Field(
        default="plain", description="the cloth's pattern"
    )
    width_px: int = Field(default=1024, ge=160, le=32_768, description="pixels in a line")
    seed: int = Field(default=0, ge=0, lt=2**63, description="one seed always weaves one cloth")
    faults_per_m: float = Field(default=1, ge=0, le=100, description="average faults a metre")
    length_m: float | None = Field(
        default=None, gt=0, le=1_000_000, description="metres to weave; endless if left out"
    )
    speed_m_per_min: Speed = Field(
        default=0.5, description="cloth speed, or max for as fast as it can be inspected"
    )


def _type_in_any_case(camera: object) -> object:
    if isinstance(camera, dict) and "type" in camera:
        return camera | {"type": any_case(camera["type"])}
    return camera


Camera = Annotated[
    ReplayCamera | SimulatorCamera, Field(discriminator="type"), BeforeValidator(_type_in_any_case)
]


class Inspection(Section):
    provider: Annotated[Literal["auto", "tensorrt", "cuda", "cpu"], AnyCase] = Field(
        default="auto", description="what runs the network; auto takes the best that loads"
    )
    inspectors: int = Field(
        default_factory=default_inspectors, ge=1, le=16, description="inspector processes"
    )
    false_alarms_per_100m: float = Field(
        default=5, ge=0.01, le=500, description="defects to expect in 100 m of good cloth"
    )
    smallest_defect_mm: float = Field(
        default=1, ge=0.001, le=100, description="marks shorter than this both ways are no defect"
    )
    style: File | None = Field(default=None, description="a style file to start with")


class Plc(Section):
    modbus: ModbusServer | None = Field(default=None, description="a server that a PLC polls")
    modbus_client: ModbusClient | None = Field(
        default=None, description="writes to a PLC or an I/O module"
    )
    opcua: OpcUa | None = Field(default=None, description="an OPC UA server")


class Config(Section):
    loom: Name = Field(description="the loom's name, which every event carries")
    state_dir: Folder = Field(
        default_factory=lambda earlier: default_state_dir(earlier.get("loom", "")),
        description="the folder that holds the journal",
    )
    model_dir: Folder | None = Field(default=None, description="the folder of the ONNX files")
    cameras: tuple[Camera, ...] = Field(description="a list of one camera")
    inspection: Inspection = Field(default_factory=Inspection, description="how cloth is inspected")
    events: Events = Field(default_factory=Events, description="where events go")
    fell_to_camera_mm: float = Field(
        default=0, ge=0, le=100_000, description="cloth between the fell and the camera"
    )
    camera_to_cut_mm: float = Field(
        default=0, ge=0, le=100_000, description="cloth between the camera and where rolls are cut"
    )
    stops: Stops = Field(default_factory=Stops, description="when the loom is to stop")
    grading: Grading = Field(default_factory=Grading, description="how rolls are graded")
    plc: Plc = Field(default_factory=Plc, description="outputs to PLCs")
    mqtt: Mqtt | None = Field(default=None, description="an MQTT broker that gets every event")
    webhooks: tuple[Webhook, ...] = Field(
        default=(), max_length=8, description="web addresses that get alarms"
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        default="info", description="the least serious messages that are logged"
    )

    @field_validator("cameras")
    @classmethod
    def _one_camera(cls, cameras: tuple[Camera, ...]) -> tuple[Camera, ...]:
        if len(cameras) != 1:
            raise ValueError(f"has {len(cameras)} cameras; list exactly one")
        return cameras
