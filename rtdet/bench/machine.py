"""What the system says of its processor and of our memory. Anything that it does not give is None."""

import platform
import re
from pathlib import Path

ROOT = Path("/")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:  # Absent, or a sensor that is asleep.
        return ""


def _fields(path: Path, name: str) -> list[str]:
    return re.findall(rf"^{name}\s*:\s*(.+)$", _read(path), re.MULTILINE)


def _highest_in_thousands(root: Path, *patterns: str) -> float | None:
    readings = [_read(path) for pattern in patterns for path in root.glob(pattern)]
    return max((int(reading) / 1000 for reading in readings if reading.isdecimal()), default=None)


def processor(root: Path = ROOT) -> str:
    names = [_read(root / "proc/device-tree/model"), *_fields(root / "proc/cpuinfo", "model name"), platform.machine()]
    return next(filter(None, names), "unknown")


def clock_mhz(root: Path = ROOT) -> float | None:
    """Of the fastest core, which is the busy one."""
    governed = _highest_in_thousands(root, "sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq")
    return governed or max(map(float, _fields(root / "proc/cpuinfo", "cpu MHz")), default=None)


def temperature_c(root: Path = ROOT) -> float | None:
    """Of the hottest sensor."""
    return _highest_in_thousands(root, "sys/class/thermal/thermal_zone*/temp") or _highest_in_thousands(
        root, "sys/class/hwmon/hwmon*/temp*_input"
    )


def peak_memory_mb(root: Path = ROOT) -> float | None:
    return next((int(size.split()[0]) / 1024 for size in _fields(root / "proc/self/status", "VmHWM")), None)
