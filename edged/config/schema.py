"""Every config key, with its type, bounds and default."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from edged.config.camera import ReplayCamera, SimulatorCamera
from edged.config.defaults import default_inspectors, default_state_dir
from edged.config.events import Events
from edged.config.genicam import GenicamCamera, GentlCamera
from edged.config.grading import Grading
from edged.config.modbus import ModbusClient, ModbusServer
from edged.config.mqtt import Mqtt
from edged.config.opcua import OpcUa
from edged.config.opencv import OpenCvCamera
from edged.config.panel import Panel
from edged.config.section import OnIfNamed, Section
from edged.config.stops import Stops
from edged.config.values import (
    AnyCase,
    File,
    Folder,
    Name,
    any_case,
)
from edged.config.webhooks import Webhook

MOST_CAMERAS = 8


def _type_in_any_case(camera: object) -> object:
    if isinstance(camera, dict) and "type" in camera:
        return camera | {"type": any_case(camera["type"])}
    return camera


Camera = Annotated[
    ReplayCamera | SimulatorCamera | OpenCvCamera | GenicamCamera | GentlCamera,
    Field(discriminator="type"),
    BeforeValidator(_type_in_any_case),
]


class Inspection(Section):
    provider: Annotated[Literal["auto", "tensorrt", "cuda", "cpu"], AnyCase] = Field(
        default="auto", description="what runs the network; auto takes the best that loads"
    )
    inspectors: int = Field(
        default_factory=default_inspectors, ge=1, le=8, description="inspector processes"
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
    cameras: tuple[Camera, ...] = Field(description="a list of cameras, from left to right")
    inspection: Inspection = Field(default_factory=Inspection, description="how cloth is inspected")
    events: Events = Field(default_factory=Events, description="where events go")
    fell_to_camera_mm: float = Field(
        default=0, ge=0, le=100_000, description="cloth between the fell and the camera"
    )
    camera_to_cut_mm: float = Field(
        default=0, ge=0, le=100_000, description="cloth between the camera and where rolls are cut"
    )
    standing_alarm_minutes: float = Field(
        default=30, gt=0, le=1_000_000, description="how long cloth may stand before an alarm"
    )
    stops: Stops = Field(default_factory=Stops, description="when the loom is to stop")
    grading: Grading = Field(default_factory=Grading, description="how rolls are graded")
    plc: Plc = Field(default_factory=Plc, description="outputs to PLCs")
    panel: Annotated[Panel | None, OnIfNamed] = Field(
        default=None, description="the panel in the browser"
    )
    mqtt: Mqtt | None = Field(default=None, description="an MQTT broker that gets every event")
    webhooks: tuple[Webhook, ...] = Field(
        default=(), max_length=8, description="web addresses that get alarms"
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        default="info", description="the least serious messages that are logged"
    )

    @field_validator("cameras")
    @classmethod
    def _side_by_side(cls, cameras: tuple[Camera, ...]) -> tuple[Camera, ...]:
        if not 1 <= len(cameras) <= MOST_CAMERAS:
            raise ValueError(f"has {len(cameras)} cameras; list from 1 to {MOST_CAMERAS}")
        if any(right.offset_mm <= left.offset_mm for left, right in pairwise(cameras)):
            raise ValueError(
                "must go from left to right; give each a larger offset_mm than the last"
            )
        if len({camera.mm_per_line for camera in cameras}) > 1:
            raise ValueError("differ in mm_per_line; drive them all from one encoder")
        return cameras
