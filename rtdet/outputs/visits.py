"""From tracks, which flicker, to visits, each of which starts and ends once."""

from collections import Counter
from dataclasses import dataclass

from rtdet.outputs.formats import Result
from rtdet.outputs.status import Event, event, utc_text

CONFIRMING_FRAMES = 3
GONE_SECONDS = 2.0
"""A moving object that is unseen for so long has left."""
PARKED_SECONDS = 30.0
"""One that stood still is more likely hidden or dim than gone, so it is awaited for longer."""

_SAME_PLACE = 0.5
_MOST_VISITS = 1000

Box = list[float]


def _overlap(a: Box, b: Box) -> float:
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / max(1e-9, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@dataclass(eq=False)
class _Visit:
    track: int
    label: str
    began: float
    last: Result
    box: Box
    place: Box
    """The box when the object last moved."""
    moved: float = -GONE_SECONDS
    unseen: float = 0.0
    frames: int = 0
    confidence: float = 0.0

    @property
    def confirmed(self) -> bool:
        return self.frames >= CONFIRMING_FRAMES

    @property
    def is_over(self) -> bool:
        parked = self.confirmed and self.last.time - self.moved >= GONE_SECONDS
        return self.unseen > (PARKED_SECONDS if parked else GONE_SECONDS)

    def see(self, result: Result, box: Box, confidence: float) -> None:
        if _overlap(box, self.place) < _SAME_PLACE:
            self.place, self.moved = box, result.time
        self.last, self.box, self.confidence = result, box, max(confidence, self.confidence)
        self.frames, self.unseen = self.frames + 1, 0.0

    def as_event(self, kind: str) -> Event:
        """Timed by the latest sighting."""
        last = self.last
        return event(
            kind,
            track=self.track,
            label=self.label,
            confidence=round(self.confidence, 4),
            xyxy=[round(edge, 1) for edge in self.box],
            frame=last.frame,
            time=round(last.time, 3),
            seconds=round(last.time - self.began, 3),
            **({} if last.utc is None else {"utc": utc_text(last.utc)}),
        )


class Visits:
    def __init__(self) -> None:
        self._by_track: dict[int, _Visit] = {}
        self._time = 0.0

    def update(self, result: Result) -> list[Event]:
        """The visits that start or end with this frame."""
        # While a camera is lost, a parked car has not been missed.
        elapsed, self._time = min(result.time - self._time, GONE_SECONDS + 1), result.time
        rows = [(track, label, score, box) for label, score, box, track in result.rows() if track is not None]
        unseen = self._by_track.keys() - {row[0] for row in rows}
        events = []
        for track, label, confidence, box in rows:
            visit = self._by_track.get(track) or self._resumed(unseen, label, box)
            if visit is None and len(self._by_track) >= _MOST_VISITS:
                continue
            self._by_track[track] = visit = visit or _Visit(track, label, result.time, result, box, box)
            visit.see(result, box, confidence)
            if visit.frames == CONFIRMING_FRAMES:
                events.append(visit.as_event("start"))
        for track in sorted(unseen):
            visit = self._by_track[track]
            visit.unseen += elapsed
            if visit.is_over:
                events += [visit.as_event("end")] * visit.confirmed
                del self._by_track[track]
        return events

    def end_all(self) -> list[Event]:
        visits, self._by_track = self._by_track.values(), {}
        return [visit.as_event("end") for visit in visits if visit.confirmed]

    def counts(self) -> Counter[str]:
        return Counter(visit.label for visit in self._by_track.values() if visit.confirmed)

    def _resumed(self, unseen: set[int], label: str, box: Box) -> _Visit | None:
        """The visit of an object that vanished where a new track now begins."""
        overlaps = {t: _overlap(box, self._by_track[t].box) for t in unseen if self._by_track[t].label == label}
        track = max(overlaps, key=overlaps.__getitem__, default=None)
        if track is None or overlaps[track] < _SAME_PLACE:
            return None
        unseen.remove(track)
        return self._by_track.pop(track)
