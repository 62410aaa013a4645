"""Keeps the style in use, its name and its file in step."""

import time
from pathlib import Path

import structlog

from edged import control
from edged.daemon.inspection import Inspection
from edged.daemon.styles import Shelf
from edged.detect.model import Style
from edged.detect.style.file import DamagedStyleError
from edged.errors import EdgedError
from edged.events.messages import Change, Journalled

_RETRY_S = 30
# What running cloth has changed is saved when both of these have passed.
_ADAPTED_EVERY_MM, _ADAPTED_EVERY_S = 1000, 2


class StyleKeeper:
    def __init__(self, shelf: Shelf, inspection: Inspection) -> None:
        self._shelf = shelf
        self._inspection = inspection
        self._account = inspection.ledger.account
        self._saved: Style | None = None
        self._retry_at = 0.0
        self._adapted_at = time.monotonic(), self._account.odometer_mm
        inspection.memory.marks = self._saved_marks = shelf.load_lanes()

    def start(self, configured: Path | None, first: bool) -> list[Journalled]:
        """The config's style applies when it is new there; otherwise the last one chosen."""
        return self._resume() + self.configure(configured, strict=first)

    def configure(self, configured: Path | None, strict: bool = False) -> list[Journalled]:
        """If `strict`, a sound style that does not suit is the config's mistake, and is raised."""
        account, events = self._account, []
        if configured and str(configured) != account.configured_style:
            try:
                events = self.adopt(configured)
            except (EdgedError, OSError) as error:
                if strict and not isinstance(error, DamagedStyleError | OSError):
                    raise
                return self._inspection.alarms.restate("style_unusable", str(error))
        account.configured_style = str(configured) if configured else None
        return events

    def _resume(self) -> list[Journalled]:
        account = self._account
        if account.style is None or account.teaching:
            return self.teach(account.style)
        try:
            return self.choose(account.style)
        except (EdgedError, OSError) as error:
            detail = f"{error} A new one is being taught."
            if isinstance(error, DamagedStyleError):
                detail += f" The file is now {self._shelf.set_aside(account.style).name}."
            return self.teach(None) + self._inspection.alarms.set("style_unusable", True, detail)

    def obey(self, command: control.StyleCommand) -> tuple[list[Journalled], str]:
        account = self._account
        match command:
            case control.ChooseStyle():
                events = self.choose(command.name)
            case control.AdoptStyle():
                events = self.adopt(command.file)
            case control.Teach():
                events = self.teach(command.name)
            case control.AcceptLane():
                self._inspection.accept_lane(command.defect)
                message = f"The lane of defect {command.defect} is accepted on this camera."
                change = Change(what="lane", defect=command.defect, message=message)
                return [*self.save_changes(), change], message
            case control.ListStyles():
                names = self._shelf.names()
                return [], "\n".join(f"{'*' if n == account.style else ' '} {n}" for n in names)
        message = f"{'Teaching' if account.teaching else 'Using'} style {account.style}."
        return [*events, Change(what="style", value=account.style, message=message)], message

    def choose(self, name: str) -> list[Journalled]:
        style = self._shelf.load(name)
        self.save_adapted()
        return self._change(name, style)

    def adopt(self, file: Path) -> list[Journalled]:
        """Puts a style file on the shelf, under its own name, and chooses it."""
        style = self._shelf.read(file)
        self.save_adapted()
        self._shelf.save(file.stem, style)
        return self._change(file.stem, style)

    def teach(self, name: str | None) -> list[Journalled]:
        name = name or self._shelf.fresh_name()
        self._shelf.path(name)
        self.save_adapted()
        return self._change(name, None)

    def save_changes(self) -> list[Journalled]:
        """Stores the style once it has been taught, or has had a lane accepted."""
        then, earlier_mm = self._adapted_at
        moved_mm = self._account.odometer_mm - earlier_mm
        if moved_mm >= _ADAPTED_EVERY_MM and time.monotonic() >= then + _ADAPTED_EVERY_S:
            self.save_adapted()
        taught, name = self._inspection.memory.taught, self._account.style
        if (
            taught is None
            or taught is self._saved
            or name is None
            or time.monotonic() < self._retry_at
        ):
            return []
        try:
            if (marks := self._inspection.memory.checked_marks) not in (None, self._saved_marks):
                self._shelf.save_lanes(self._inspection.memory.marks)
                self._saved_marks = self._inspection.memory.marks
            # Lanes stay out of the file, which may be copied to another loom.
            self._shelf.save(name, taught if marks is None else taught.with_marks([]))
        except OSError as error:
            self._retry_at = time.monotonic() + _RETRY_S
            detail = f"It is in use, but could not be saved: {error.strerror}."
            return self._inspection.alarms.set("style_unusable", True, detail)
        self._saved, self._account.teaching = taught, False
        structlog.get_logger().info("style saved", style=name)
        failed, self._retry_at = self._retry_at, 0
        return self._inspection.alarms.set("style_unusable", False) if failed else []

    def save_adapted(self) -> None:
        self._adapted_at = time.monotonic(), self._account.odometer_mm
        adapted, name = self._inspection.memory.adapted, self._account.style
        if adapted is None or name is None or self._account.teaching:
            return
        try:
            self._shelf.save_adapted(name, adapted)
        except OSError as error:  # A full disk has its own alarm.
            structlog.get_logger().warning("the working style is not saved", cause=error.strerror)

    def _change(self, name: str, style: Style | None) -> list[Journalled]:
        events = self._inspection.choose(style, self._shelf.load_adapted(name) if style else None)
        self._saved = self._inspection.memory.taught
        self._account.style, self._account.teaching = name, style is None
        return events + self._inspection.alarms.set("style_unusable", False)
