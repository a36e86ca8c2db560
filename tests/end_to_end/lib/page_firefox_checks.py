"""The page's main path in headless Firefox.

usage: page_firefox_checks.py FILE     the page of `made-up-recording pair`

Debian has no geckodriver, so this speaks Firefox's own protocol, Marionette: WebDriver's commands as JSON, each after its length.
"""

import base64
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ENTER, ESCAPE, DOWN = "\ue007", "\ue00c", "\ue015"
# Port 0 is any that is free. Without DNS, Firefox cannot call its makers' services.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5,
               "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False}


def eventually(attempt: Callable[[], Any], describe: Callable[[], str]) -> Any:
    deadline = time.monotonic() + 60
    while not (result := attempt()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)
    return result


class Firefox:
    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port), timeout=60).makefile("rwb")
        self.receive()
        self.send("NewSession")
        self.send("SetWindowRect", width=1280, height=900)

    def receive(self) -> Any:
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has closed the connection"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def value(self, expression: str) -> Any:
        """Once the page has been drawn."""
        return self.send("ExecuteAsyncScript", args=[],
                         script=f"requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]({expression})))")

    def load(self, address: str) -> None:
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=address)

    def shows(self, selector: str, text: str) -> None:
        def read() -> str:
            return self.value(f"document.querySelector({selector!r})?.innerText ?? ''")
        eventually(lambda: text in read(), lambda: f"{selector} reads {read()!r}, without {text!r}")

    def press(self, keys: str) -> None:
        self.value("0")
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]}])

    def drag(self, selector: str, start: float, end: float, y: int = 10) -> None:
        """Between two fractions of an element's width; a click if they are the same."""
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        first, last = ({"type": "pointerMove", "x": int(box["x"] + box["width"] * at), "y": int(box["y"] + y)} for at in (start, end))
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}]}])

    def screenshot(self, name: str) -> None:
        if folder := os.environ.get("SCREENSHOTS"):
            Path(folder, f"firefox-{name}.png").write_bytes(base64.b64decode(self.send("TakeScreenshot", full=False)))


def check(firefox: Firefox, address: str) -> None:
    firefox.load(address)
    firefox.shows("#summary", "2,100 samples of cpu")
    firefox.press("/parse|render")
    firefox.shows("#matches", "47.6% matched: as a regular expression")
    firefox.drag("#flame", 0.5, 0.5, y=48)
    firefox.shows("#details", "Main.run")
    firefox.load(firefox.send("GetCurrentURL"))
    firefox.shows("#matches", "47.6% matched")
    firefox.shows("#details", "Main.run")
    firefox.screenshot("flame")
    firefox.press("/" + ESCAPE + "t" + DOWN)
    firefox.shows("#panel h2", "Work.render")
    firefox.shows("#table", "Steps.step39")
    firefox.send("Back")
    firefox.shows("#panel h2", "Work.parse")
    firefox.press("l")
    firefox.drag("#timeline", 0.6, 0.7)
    firefox.shows("#pause-figures", "In this range, 10 pauses took 39.0 ms")
    firefox.drag("#lanes", 0.5, 0.5, y=70)
    firefox.shows("#tooltip", "Work.render")
    firefox.screenshot("lanes")
    firefox.press("0s" + DOWN + ENTER)
    firefox.shows("#chosen-span", "The 100 spans of job took 1.08 s in all")
    firefox.press("0r")
    firefox.shows("#report", "10.0.0.5:5432")
    firefox.screenshot("report")
    firefox.press("ee")
    firefox.drag("#bands", 0.6, 0.6, y=50)
    firefox.shows("#summary", "425 MB live at 6 s")
    firefox.press("h" + DOWN + ENTER + DOWN + DOWN)
    firefox.shows("#details", "60.0 MB (14.1%) of Data.Peak.T12 is held this way")
    firefox.screenshot("holders")


def main(page: str) -> None:
    home = Path("firefox").resolve()
    home.mkdir()
    (home / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = home / "MarionetteActivePort"
    with subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", home],
                          env={**os.environ, "HOME": str(home)}) as process:
        try:
            firefox = Firefox(int(eventually(lambda: port.exists() and port.read_text(), lambda: "Firefox did not start")))
            check(firefox, Path(page).resolve().as_uri())
        finally:
            process.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
