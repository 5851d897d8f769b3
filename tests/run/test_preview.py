"""The page of `--serve`, in a real browser."""

import dataclasses
import json
import shutil
import signal
import socket
from urllib.parse import urlsplit

import cv2
import numpy as np
from playwright.sync_api import expect
from rig import PATIENCE, fetch, until, write_video

from rtdet import Model

MARKUP = "<img src=x onerror=boom()>"


def test_the_page_shows_the_run_and_keeps_names_as_text(rtdet, clip, page, tmp_path):
    dataclasses.replace(Model.load("car"), label=MARKUP).save(tmp_path / "odd.npz")
    shutil.copy(clip, tmp_path / f"{MARKUP}.mp4")
    process = rtdet("run", f"{MARKUP}.mp4", "--fps", "0.5", "--model", "odd.npz", "--headless", "--serve", "0")
    page.goto(process.url, wait_until="domcontentloaded")
    patient = {"timeout": 1000 * PATIENCE}
    expect(page.locator("#source")).to_have_text(f"{MARKUP}.mp4", **patient)
    expect(page.locator("#counts td").first).to_have_text(MARKUP, **patient)
    expect(page.locator("#timings")).to_contain_text("topdown", **patient)
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640, **patient)
    assert page.locator("img").count() == 1
    assert process.finish(signal.SIGTERM) == 0
    expect(page.locator("#state")).to_have_text("rtdet does not answer", **patient)


def test_pictures_are_encoded_only_on_demand_and_only_for_this_machine(run, camera, street):
    process = run(camera.url, "--serve", "0")
    until(lambda: process.health()["frames"] > 3)
    assert process.url.startswith("http://127.0.0.1:")
    assert process.health()["encoded"] == 0
    status, jpeg = fetch(process.url + "snapshot.jpg")
    assert (status, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape) == (200, street[0].shape)
    status, body = fetch(process.url + "healthz")
    assert (status, json.loads(body)["encoded"]) == (200, 1)
    assert fetch(process.url + "snapshot.jpg", Host="elsewhere.example")[0] == 403
    assert fetch(process.url + "preview.py")[0] == 404
    assert process.out == []

    second = run(camera.url, "--serve", urlsplit(process.url).port)
    assert second.finish() == 1 and "choose another port" in second.said


def test_a_viewer_that_stops_reading_is_dropped_while_detection_goes_on(run, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    process = run(write_video(tmp_path / "noise.mp4", [noise] * 10), "--fps", "0.2", "--serve", "0")
    with socket.socket() as viewer:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", urlsplit(process.url).port))
        viewer.sendall(b"GET /stream.mjpg HTTP/1.0\r\n\r\n")
        before = until(lambda: (health := process.health())["viewers"] and health)
        process.await_words("stopped reading")
        after = until(lambda: not (health := process.health())["viewers"] and health)
    assert after["frames"] > before["frames"]
