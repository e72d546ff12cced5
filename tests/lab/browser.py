"""Headless Chromium, driven through its DevTools pipe: real clicks and keys, and a record of errors and requests."""

import base64
import json
import os
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

from .support import require

OPTIONS = ("--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run --remote-debugging-pipe "
           "--disable-background-networking --disable-component-update --window-size=1280,1500").split()

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab, inside a `with` block."""

    def __init__(self, profile: Path) -> None:
        require("chromium")
        self.errors: list[str] = []  # of the page that is open
        self.requests: list[str] = []
        self._pipe, far_end = socket.socketpair()
        self._pipe.settimeout(120)
        command = ["chromium", *OPTIONS, "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
        with far_end:  # Chromium reads commands from descriptor 3, and answers on 4.
            self._process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh", *command],
                                             stdin=far_end.fileno(), stdout=subprocess.DEVNULL,
                                             stderr=subprocess.DEVNULL, start_new_session=True)
        self._unread = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        self._has_loaded = False

    def __enter__(self) -> "Browser":
        tab = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._pipe.close()

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            chunk = self._pipe.recv(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(json.dumps(message["params"]))
        elif message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif message.get("method") == "Page.loadEventFired":
            self._has_loaded = True
        return message

    def _call(self, method: str, **params: object) -> Any:
        self._calls += 1
        call = {"id": self._calls, "method": method, "params": params, **self._session}
        self._pipe.sendall(json.dumps(call).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            pass
        assert "result" in message, message
        return message["result"]

    def resize(self, width: int, height: int = 1400) -> None:
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, page: Path, scheme: str = "light") -> None:
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.errors, self.requests, self._has_loaded = [], [], False
        self._call("Page.navigate", url=page.as_uri())
        while not self._has_loaded:
            self._receive()

    def evaluate(self, expression: str) -> Any:
        """Its value, once the page has drawn what was pending."""
        drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        outcome = self._call("Runtime.evaluate", expression=f"{drawn}.then(() => {expression})", awaitPromise=True,
                             returnByValue=True)
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"].get("value")

    def text(self, selector: str) -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText"))

    def click(self, selector: str, x: float = 5, y: float = 5) -> None:
        """At a point that is measured from the element's top left corner."""
        target = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{target}.scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"{target}.getBoundingClientRect().toJSON()")
        for step in ("mousePressed", "mouseReleased"):
            self._call("Input.dispatchMouseEvent", type=step, x=box["x"] + x, y=box["y"] + y, button="left",
                       clickCount=1)

    def type(self, selector: str, text: str) -> None:
        self.click(selector)
        self._call("Input.insertText", text=text)

    def press(self, *keys: str) -> None:
        """Each in turn, on what has the focus. They are named as in KeyboardEvent.key."""
        for key in keys:
            for step in ("rawKeyDown", "keyUp"):
                self._call("Input.dispatchKeyEvent", type=step, key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def spoken(self, role: str) -> list[str]:
        """What a screen reader would call each thing of that role."""
        self.evaluate("null")
        nodes = self._call("Accessibility.getFullAXTree")["nodes"]
        return [node["name"]["value"] for node in nodes if not node["ignored"] and node["role"]["value"] == role]

    def screenshot(self) -> bytes:
        self.evaluate("null")
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])
