"""Visits, and their delivery through a real broker."""

import json
import signal
import subprocess

from rig import PATIENCE, Broker, frame_at, free_port, tracked, until, write_video

from rtdet.outputs.formats import Result
from rtdet.outputs.mqtt import Mqtt, topic_level
from rtdet.outputs.status import Status
from rtdet.outputs.visits import Visits
from rtdet.video.street import Street

BOX = [10, 10, 60, 30]


def kinds_of(frames):
    """The events of a mapping of track to box for each tenth of a second."""
    visits = Visits()
    results = (Result.of(frame_at(index, index / 10), tracked(boxes)) for index, boxes in enumerate(frames))
    return [event["type"] for result in results for event in visits.update(result)]


def test_a_parked_car_that_flickers_and_changes_track_is_one_visit():
    frames = [{index // 100: BOX} if index % 100 < 40 else {} for index in range(3000)]
    assert kinds_of(frames) == ["start"]
    assert kinds_of(frames + [{}] * 310) == ["start", "end"]


def test_a_passing_car_ends_soon_and_a_glimpse_never_starts():
    passing = [{1: [10 * index, 10, 10 * index + 50, 30]} for index in range(30)]
    assert kinds_of(passing + [{}] * 25) == ["start", "end"]
    assert kinds_of(passing[:2] + [{}] * 25) == []


def test_a_name_cannot_add_levels_or_wildcards_to_a_topic():
    assert topic_level("rtsp://cam/#/+/é\0") == "rtsp-cam-é"


def test_each_parked_car_gives_one_start_and_one_end(run, street, broker, subscribe, tmp_path):
    subscriber = subscribe()
    assert run(write_video(tmp_path / "parked.mp4", street[:1] * 60), "--mqtt", broker.url + "/yard").finish() == 0
    subscriber.await_last("yard/availability", "offline")
    events = [(event["type"], event["track"]) for event in map(json.loads, subscriber.heard("yard/event"))]
    assert sorted(events) == [(kind, track) for kind in ("end", "start") for track in (1, 2, 3)]
    assert subscriber.heard("yard/availability") == ["online", "offline"]
    assert subscriber.heard("yard/counts")[-1] == '{"car": 0}'


def test_a_run_outlives_its_broker_and_leaves_a_will(run, camera, broker, subscribe):
    process = run(camera.url, "--mqtt", broker.url + "/yard", "--jsonl", "-")
    subscribe().await_last("yard/source", "ok")
    broker.process.finish(signal.SIGKILL)
    process.await_words("does not answer")
    process.await_more_frames()
    broker.start()
    process.await_words("the mqtt output works again")
    subscriber = subscribe()
    subscriber.await_last("yard/availability", "online")
    until(lambda: any(json.loads(counts)["car"] for counts in subscriber.heard("yard/counts")))
    process.finish(signal.SIGKILL)
    subscriber.await_last("yard/availability", "offline")


def test_events_wait_for_a_broker_up_to_a_limit(broker):
    broker.process.finish(signal.SIGKILL)
    output = Mqtt(Status(Street()), broker.url, "yard", ["car"])
    output.start()
    for number in range(1200):
        output.event({"type": "lost", "number": number})
    until(lambda: output.health.dropped == 200)
    broker.start()
    until(lambda: not output.health.fault)
    output.close()
    assert output.wait(PATIENCE)
    assert (output.health.dropped, output.health.fault) == (200, None), "the broker confirmed all that were kept"


def test_a_files_run_fails_if_its_broker_never_answers(run, clip):
    process = run(clip, "--mqtt", f"127.0.0.1:{free_port()}")
    assert process.finish() == 1
    assert "mqtt output is incomplete" in process.said


def test_the_password_comes_from_the_environment_and_is_never_shown(run, clip, program, spawn, tmp_path):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "me", "p@ss:1"], check=True)
    url = Broker(program, spawn, tmp_path, f"password_file {tmp_path / 'users'}").url.replace("//", "//me@")
    right, wrong = (run(clip, "--mqtt", url, env={"RTDET_MQTT_PASSWORD": word}) for word in ("p@ss:1", "p@ss:2"))
    assert (right.finish(), wrong.finish()) == (0, 1)
    assert "check the user and password" in wrong.said
    assert "p@ss" not in right.said + wrong.said
