"""What each coil should hold."""

from collections.abc import Hashable

from edged.config.modbus import Coil, ModbusClient
from edged.outputs.plc_view import View


class Signal:
    """A coil that is on while it has a cause, or for one pulse each time its cause is new."""

    def __init__(self, coil: Coil) -> None:
        self.coil = coil
        self._cause: Hashable = None
        self._since: float | None = None

    def level(self, cause: Hashable, now: float) -> bool:
        if cause != self._cause:
            self._cause, self._since = cause, None
        return (cause is not None and self._pulsing(now)) != self.coil.invert

    def delivered(self, now: float) -> None:
        """A pulse counts from here, so that an outage cannot swallow it."""
        if self._since is None:
            self._since = now

    def _pulsing(self, now: float) -> bool:
        pulse_s = self.coil.pulse_s
        return pulse_s is None or self._since is None or now - self._since < pulse_s


class PulseTrain(Signal):
    """Pulses for as long as it has a cause, which is what a watchdog relay needs."""

    _high = True

    def _pulsing(self, now: float) -> bool:
        if self.coil.pulse_s and self._since is not None and now - self._since >= self.coil.pulse_s:
            self._since, self._high = now, not self._high
        return self._high


class Coils:
    def __init__(self, settings: ModbusClient, shadow: bool) -> None:
        self._stop_on_failure = settings.stop_on_failure and not shadow
        self._stop = Signal(settings.stop_coil) if settings.stop_coil and settings.armed else None
        self._healthy = PulseTrain(settings.healthy_coil) if settings.healthy_coil else None
        self._light = Signal(settings.light_coil) if settings.light_coil else None

    def levels(self, view: View, now: float) -> list[tuple[Signal, bool]]:
        """The stop comes first."""
        failed = view.state in ("fault", "stopped")
        trouble = failed or view.alarms or view.state == "bypass"
        stop = view.latched or ("failure" if failed and self._stop_on_failure else None)
        causes = (
            (self._stop, stop),
            (self._healthy, None if failed or view.state == "starting" else "working"),
            (self._light, view.latched or ("trouble" if trouble else None)),
        )
        return [(signal, signal.level(cause, now)) for signal, cause in causes if signal]
