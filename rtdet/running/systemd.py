"""Telling systemd that a run is ready and alive. Without NOTIFY_SOCKET it does nothing."""

import os
import socket
import time
from contextlib import suppress

from rtdet.outputs.status import Status

_LONGEST_GAP_SECONDS = 5.0


class Notifier:
    def __init__(self, status: Status) -> None:
        self._status, self._address = status, os.environ.get("NOTIFY_SOCKET", "")
        watchdog = os.environ.get("WATCHDOG_USEC", "")
        self._gap = min(_LONGEST_GAP_SECONDS, int(watchdog) / 3e6) if watchdog.isdecimal() else _LONGEST_GAP_SECONDS
        self._due, self._state = 0.0, "starting"

    def alive(self) -> None:
        """Call often, and only while the work goes on. Ready means a first frame, or a camera that is awaited."""
        status, state = self._status, self._status.state
        if self._address and (time.monotonic() >= self._due or state != self._state):
            ready = "READY=1\n" if self._state == "starting" != state else ""
            self._send(f"{ready}WATCHDOG=1\nSTATUS={state}, {status.frames} frames, {status.speed_text()}")
            self._due, self._state = time.monotonic() + self._gap, state

    def stopping(self) -> None:
        if self._address:
            self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
        # A message that is lost is for systemd to notice; it is no reason to stop.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.sendto(message.encode(), socket.MSG_DONTWAIT, address)
