"""The real window, under Xvfb."""

import subprocess
import time

import cv2
import numpy as np
import pytest
from PIL import ImageGrab
from rig import PATIENCE, environment, until


class Screen:
    def __init__(self, program, spawn):
        server = spawn(
            program("Xvfb"), "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"
        )
        self.name = f":{until(lambda: server.out)[0].strip()}"
        self._xdotool, self.server = program("xdotool"), server

    def do(self, *words):
        subprocess.run([self._xdotool, *words], env=environment(DISPLAY=self.name), check=True, timeout=PATIENCE)

    def picture(self):
        return np.asarray(ImageGrab.grab((0, 0, 640, 480), xdisplay=self.name))[..., ::-1].astype(int)

    def await_picture(self, unlike=0):
        """What is shown once most of it differs from `unlike`; by default, from black."""
        until(lambda: (np.abs(self.picture() - unlike).max(axis=2) > 8).mean() > 0.8)
        return self.picture()


@pytest.fixture
def screen(program, spawn):
    screen = Screen(program, spawn)
    screen.do("mousemove", "50", "50")  # with no window manager, keys go to what is under the pointer
    yield screen
    screen.server.child.terminate()
    screen.server.finish()


def test_a_picture_stays_up_with_its_boxes_sketch_and_votes(rtdet, screen, street, tmp_path):
    cv2.imwrite(str(tmp_path / "street.png"), street[0])
    process = rtdet("run", "street.png", "--model", "car", env={"DISPLAY": screen.name})
    until(lambda: 0.005 < (screen.picture() != street[0]).any(axis=2).mean() < 0.1, "the picture with boxes on it")
    plain = screen.picture()
    screen.do("key", "s")
    sketch = screen.await_picture(unlike=plain)
    screen.do("key", "v")
    screen.await_picture(unlike=sketch)
    screen.do("key", "v")
    until(lambda: np.array_equal(screen.picture(), plain))
    screen.do("key", "q")
    assert (process.finish(), process.said) == (0, "")


def test_the_demo_plays_pauses_and_quits(rtdet, screen, tmp_path):
    def is_moving():
        before = screen.picture()
        time.sleep(0.3)
        return not np.array_equal(before, screen.picture())

    process = rtdet("demo", env={"DISPLAY": screen.name})
    screen.await_picture()
    until(is_moving)
    screen.do("key", "space")
    until(lambda: not is_moving() and not is_moving())
    screen.do("key", "space")
    until(is_moving)
    screen.do("key", "Escape")
    assert process.finish() == 0
    assert not list(tmp_path.iterdir())
