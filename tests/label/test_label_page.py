"""The page, in Chromium, against the real command."""

import http.client
import json
import re
import shlex
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from moving_badge import HEIGHT, WIDTH, clutter, path, with_badge, write_clip
from PIL import Image
from playwright.sync_api import expect

from rtdet.datasets import load
from rtdet.evaluation import iou
from rtdet.label.boxes import Box
from rtdet.video.street import Street

RTDET = [sys.executable, "-m", "rtdet"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "clip.mp4")


@pytest.fixture
def data(tmp_path):
    return tmp_path / "badge"


@pytest.fixture
def start(data):
    """Starts rtdet label on a source. The process's `url` is its page."""
    processes = []

    def start(source, *options):
        command = [*RTDET, "label", source, "-o", data, *options]
        processes.append(
            process := subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        line = process.stderr.readline()
        assert "http://127.0.0.1:" in line
        process.url = re.search(r"http://\S+", line)[0]
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def settle(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto(url)
    expect(page.locator("#title")).to_contain_text(re.compile(r"of \d+\)"))
    settle(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def drag(page, start, end):
    """Between two points given in the frame's pixels."""
    scale, left, top = page.evaluate("(({a, e, f}) => [a, e, f])(document.getElementById('stage').getScreenCTM())")
    page.mouse.move(left + scale * start[0], top + scale * start[1])
    page.mouse.down()
    page.mouse.move(left + scale * end[0], top + scale * end[1], steps=3)
    page.mouse.up()
    settle(page)


def shown(page):
    rects = page.locator("#stage rect").all()
    return [Box(*(float(rect.get_attribute(name)) for name in Box._fields)) for rect in rects]


def saved(data):
    """Frame number to picture, as training reads them."""
    return {int(picture.path.name.split("-")[1]): picture for picture in load(data).pictures}


def frame_number(page):
    return int(page.locator("#title").inner_text().split()[1])


def test_draw_follow_correct_reload_and_train(page, start, clip, data):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    process = start(clip)
    visit(page, process.url)

    drag(page, (30, 90), (70, 130))
    expect(page.locator("#message")).to_contain_text("lost it at frame 40; 12 proposed")
    assert list(saved(data)) == [0], "proposals are not labels until they are accepted"
    assert saved(data)[0].boxes == pytest.approx(np.array([path(0).corners]), abs=0.6)
    assert saved(data)[0].partial

    press(page, "Enter")
    assert not saved(data)[0].partial
    corrected, (proposal,) = frame_number(page), shown(page)
    drag(page, proposal.corners[2:], np.add(proposal.corners[2:], (3, 2)))
    assert saved(data)[corrected].boxes[0] == pytest.approx(np.add(proposal.corners, (0, 0, 3, 2)), abs=0.7)
    press(page, "Space")
    dropped = frame_number(page)
    press(page, "x")

    looking_at = frame_number(page), shown(page)
    page.reload()
    expect(page.locator("#proposals button")).to_have_count(10)
    assert (frame_number(page), shown(page)) == looking_at

    press(page, *["Enter"] * 11)
    expect(page.locator("#message")).to_contain_text("no box to accept")
    press(page, *["Shift+ArrowRight"] * 5, "e")
    pictures = saved(data)
    assert dropped not in pictures
    assert len(pictures) == 13
    assert (len(pictures[44].boxes), pictures[44].partial) == (0, False)
    assert all(iou(pictures[n].boxes, np.array([path(n).corners])) > 0.7 for n in pictures if n < 40)

    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#done")).to_be_visible()
    expect(page.locator("#final-tally")).to_have_text("12 boxes in 12 frames, 1 empty")
    offered = page.locator("#commands").inner_text().splitlines()
    assert process.wait(30) == 0
    assert process.stdout.read().splitlines() == offered
    assert all(url.startswith((process.url, "data:")) for url in fetched)

    subprocess.run([*RTDET, *shlex.split(offered[0])[1:]], check=True)
    output = subprocess.check_output([*RTDET, *shlex.split(offered[1])[1:], "--headless"], text=True)
    frames = [line for line in map(json.loads, output.splitlines()) if line["type"] == "frame"]
    detection = frames[dropped]["detections"][0]
    assert detection["label"] == "badge"
    assert iou(np.array([detection["xyxy"]]), np.array([path(dropped).corners])) > 0.5


def test_keyboard_alone_with_undo_and_resuming_after_a_kill(page, start, clip, data):
    process = start(clip)
    visit(page, process.url)
    press(page, "ArrowRight", "ArrowRight", "n", "a", "a", "w", "Shift+D", "Shift+W")
    box = Box(WIDTH / 2 - 24 - 4, HEIGHT / 2 - 24 - 2, 50, 46)
    assert saved(data)[2].boxes.tolist() == [list(box.corners)]
    press(page, "e")
    assert len(saved(data)[2].boxes) == 0
    press(page, "z")
    assert (frame_number(page), shown(page)) == (2, [box])

    process.kill()
    process.wait()
    press(page, "d")
    expect(page.locator("#message")).to_contain_text("no longer running")
    assert shown(page) == [box]

    visit(page, start(clip, "--frame", "1").url)
    assert (frame_number(page), shown(page)) == (2, [box])
    press(page, "Enter", "ArrowUp", "Delete")
    assert json.loads((data / "labels.json").read_text())["images"] == [], "deleting a box does not mean empty"


def test_accepting_all_proposals_leaves_them_partly_labelled_and_can_be_undone(page, start, clip, data):
    visit(page, start(clip, "--count", "6").url)
    expect(page.locator("#notice")).to_contain_text("--frame 6")
    drag(page, (70, 130), (30, 90))
    expect(page.locator("#proposals button")).to_have_count(5)
    press(page, "k")
    assert [picture.partial for picture in saved(data).values()] == [True] * 6
    press(page, "z")
    assert list(saved(data)) == [0]
    expect(page.locator("#proposals button")).to_have_count(5)


def test_a_stale_tab_cannot_overwrite_newer_work(page, browser, start, clip, data):
    url, other = start(clip).url, browser.new_page()
    visit(page, url)
    visit(other, url)
    press(other, "n")
    other.close()
    press(page, "e")
    expect(page.locator("#message")).to_contain_text("changed elsewhere")
    assert len(saved(data)[0].boxes) == len(shown(page)) == 1


def test_a_folder_with_a_turned_a_broken_and_an_oddly_named_picture(page, start, data, tmp_path):
    folder, name = tmp_path / "photos", "1 <img src=x onerror=alert(1)>.JPG"
    folder.mkdir()
    upright, turned = with_badge(clutter(), path(0)), Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(upright[..., ::-1])).save(folder / name, exif=turned, quality=95)
    (folder / "2.jpg").write_bytes(b"not a picture")
    cv2.imwrite(str(folder / "10.png"), clutter())

    visit(page, start(folder, "--label", "<b>it</b>").url)
    expect(page.locator("#title")).to_have_text(f"{name} (1 of 3)")
    expect(page.locator("#label")).to_have_text("<b>it</b>")
    drag(page, (30, 90), (70, 130))
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("2.jpg is damaged")
    press(page, "ArrowRight", "e")
    boxed, empty = load(data).pictures
    assert boxed.boxes == pytest.approx(np.array([path(0).corners]), abs=0.6)
    assert cv2.absdiff(cv2.imread(str(boxed.path)), upright).mean() < 4
    assert len(empty.boxes) == 0


def test_a_models_false_alarms_become_background(page, start, data, tmp_path):
    cv2.imwrite(str(tmp_path / "street.png"), next(iter(Street())).colour())
    visit(page, start(tmp_path / "street.png", "--model", "car").url)
    expect(page.locator("#label")).to_have_text("car")
    suggested = shown(page)
    assert len(suggested) > 1
    assert not (data / "labels.json").exists()
    press(page, "b", *["Delete"] * (len(suggested) - 1), "Enter")
    (picture,) = load(data).pictures
    assert picture.boxes == pytest.approx(np.array([suggested[0].corners]), abs=0.01)
    assert not picture.partial


def test_only_its_own_page_may_write(start, clip, data):
    address = urlsplit(start(clip).url).netloc

    def ask(method, path, body=None, **headers):
        connection = http.client.HTTPConnection(address)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    nothing = {"boxes": [], "complete": False, "proposed": []}
    change = json.dumps({"position": 0, "before": nothing, "after": {**nothing, "complete": True}})
    own = {"Origin": f"http://{address}", "X_Token": re.search(r'"token" content="(.+)"', ask("GET", "/")[1])[1]}
    for wrong in (
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"X_Token": ""},
        {"Host": "example.invalid"},
    ):
        assert ask("POST", "/save", change, **own | wrong)[0] == 403
    for body in ("", "[]", "{}", change.replace("0", "Infinity")):
        assert ask("POST", "/save", body, **own)[0] == 400
    assert ask("POST", "/save", change.replace("0", "-1"), **own)[0] == 422
    assert ask("GET", "/../store.py")[0] == 404
    assert not (data / "labels.json").exists()
    assert ask("POST", "/save", change, **own)[0] == 200
    assert list(saved(data)) == [0]
