"""A real-time object detector for video on small CPUs."""

from rtdet.detector.result import Detections, Effort
from rtdet.errors import RtdetError

__all__ = ["Detections", "Effort", "RtdetError"]
__version__ = "0.1.0"
