"""What is done to the daemon. Each trouble lasts until the daemon has got over it."""

import os
import signal
import time

import yaml

from tests.soak.records import Trouble
from tests.soak.rig import is_alive

PATIENCE_S = 60
# The journal reuses the room of its log, and so can go on writing to a full disk for minutes.
_DISK_PATIENCE_S = 30
# More than can be in flight, so that these were read from the camera after the trouble.
_FRESH_TILES = 20
_JUMPS_S = (600, 3600, 86_400, 400 * 86_400)


class Troubles:
    def __init__(self, rig, rng):
        self._rig, self._rng = rig, rng

    def cause(self, name):
        rig = self._rig
        self._trouble, self._from = Trouble(name), len(rig.heard)
        self._began = time.monotonic()
        getattr(self, name)()
        self._trouble.heard = rig.heard[self._from :]
        settled = self.settle()
        if not self._trouble.alarm:
            self._trouble.cloth_between = settled
        rig.troubles.append(self._trouble)
        return self._trouble

    def settle(self):
        rig = self._rig
        if (status := rig.daemon.poll()) is not None:
            rig.surprises.append(f"{self._trouble.name}: the daemon ended with status {status}")
            rig.start()
        between = self._await_cloth()
        self._expect("every process back", lambda: all(map(is_alive, rig.read_stages().values())))
        self._expect("answer from Modbus or the panel", rig.outputs_answer)
        return between

    def kill_supervisor(self):
        self._rig.daemon.kill()
        self._rig.start()

    def kill_child(self):
        self._await_replacement(*self._signal(signal.SIGKILL))

    def long_freeze(self):
        self._await_replacement(*self._signal(signal.SIGSTOP))

    def freeze_in_set_up(self):
        name, pid = self._signal(signal.SIGKILL)
        self._await_replacement(name, pid)
        if (fresh := self._rig.stages[name]) != pid:
            os.kill(fresh, signal.SIGSTOP)
            self._await_replacement(name, fresh)

    def short_freeze(self):
        _, pid = self._signal(signal.SIGSTOP, spared=())
        time.sleep(self._rng.uniform(0.1, 0.6) * self._rig.hung_s)
        if self._expect("surviving a short freeze", lambda: is_alive(pid), 0):
            os.kill(pid, signal.SIGCONT)

    def full_disk(self, meanwhile=lambda: None):
        disk = self._rig.disk
        # As a runaway log would, it takes whatever room edged makes.
        self._await_alarm("disk_full", _DISK_PATIENCE_S, disk.fill)
        meanwhile()
        self._trouble.cloth_between = self._await_cloth()
        disk.free()
        self._await_clearing("disk_full")

    def full_disk_and_kill_child(self):
        self.full_disk(self.kill_child)

    def full_disk_and_kill_supervisor(self):
        self.full_disk(self.kill_supervisor)

    def clock_forwards(self, sign=1):
        self._rig.shift_clock(sign * self._rng.choice(_JUMPS_S))
        self._await_alarm("clock_jump")
        self._trouble.cloth_between = self._await_cloth()

    def clock_back(self):
        self.clock_forwards(-1)

    def good_reload(self):
        keys = yaml.safe_load(self._rig.config.read_text())
        keys["standing_alarm_minutes"] = keys.get("standing_alarm_minutes", 30) + 1
        self._reload(yaml.safe_dump(keys))
        self._expect("event for the change", lambda: self._heard(topic="change", what="config"))

    def bad_reload(self):
        good = self._rig.config.read_text()
        self._reload(good + self._rng.choice(["lom: 1\n", "stops: [\n", "log_level: loud\n"]))
        self._await_alarm("config_error")
        self._trouble.cloth_between = self._await_cloth()
        self._reload(good)
        self._await_clearing("config_error")

    def _reload(self, text):
        self._rig.config.write_text(text)
        self._rig.daemon.send_signal(signal.SIGHUP)

    def _signal(self, number, spared=("supervisor",)):
        stages = self._rig.read_stages()
        name = self._rng.choice(sorted(set(stages) - set(spared)))
        self._trouble.name += f" ({name})"
        if self._expect(f"{name} process", lambda: is_alive(stages[name]), 0):
            os.kill(stages[name], number)
        return name, stages[name]

    def _await_replacement(self, name, pid):
        rig = self._rig
        self._expect(
            f"new {name}", lambda: rig.read_stages()[name] != pid, 2 * rig.hung_s + PATIENCE_S
        )

    def _await_alarm(self, code, patience_s=PATIENCE_S, meanwhile=lambda: None):
        self._wait(lambda: meanwhile() or self._heard(code=code, state="raised"), patience_s)
        self._trouble.alarm, self._trouble.alarm_after_s = code, time.monotonic() - self._began

    def _await_clearing(self, code):
        rig, earlier = self._rig, self._rig.status()
        self._expect(
            f"clearing of {code}",
            lambda: (status := rig.status()) is not earlier and code not in status["alarms"],
        )

    def _await_cloth(self):
        began, enough = time.monotonic(), self._rig.tiles_judged() + _FRESH_TILES
        self._expect("inspection", lambda: self._rig.tiles_judged() >= enough)
        return began, time.monotonic()

    def _heard(self, **keys):
        return any(keys.items() <= event.items() for event in self._rig.heard[self._from :])

    def _expect(self, what, condition, patience_s=PATIENCE_S):
        if not (met := self._wait(condition, patience_s)):
            self._rig.surprises.append(f"{self._trouble.name}: no {what}")
        return met

    def _wait(self, condition, patience_s):
        deadline = time.monotonic() + patience_s
        while not condition():
            if time.monotonic() >= deadline or self._rig.daemon.poll() is not None:
                return False
            time.sleep(0.05)
        return True
