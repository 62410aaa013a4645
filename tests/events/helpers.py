import socket

from edged.events.messages import Gap, Status


def free_endpoints(count=2):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    endpoints = [f"tcp://127.0.0.1:{probe.getsockname()[1]}" for probe in probes]
    for probe in probes:
        probe.close()
    return endpoints


def gaps(count):
    return [Gap(y_mm=index, length_mm=1, reason="behind") for index in range(count)]


def status(state="inspecting"):
    return Status(state=state, position_mm=5, speed_m_per_min=0.5, provider="cpu", open_defects=0)
