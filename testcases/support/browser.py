"""Headless Chromium, driven through its DevTools pipe, with no network."""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from support.process import TIME_LIMIT_S, wait_until
from support.project import require

FLAGS = (
    "--headless",
    "--no-sandbox",  # it cannot start as root or in most containers, and only our pages are opened
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)


class Browser:
    def __init__(self, profile: Path) -> None:
        chromium = shutil.which("chromium-browser") or require("chromium")
        # It reads commands from descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self._child = subprocess.Popen(
            [*shell, chromium, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._unread = b""
        self._last_id = 0
        self._session: dict[str, str] = {}
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Network.enable")

    def close(self) -> None:
        os.killpg(self._child.pid, signal.SIGKILL)
        self._child.communicate()

    def call(self, method: str, **params: Any) -> Any:
        assert self._child.stdin
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._child.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._receive()).get("id") != self._last_id:
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
        assert "result" in message, message
        return message["result"]

    def _receive(self) -> Any:
        assert self._child.stdout
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._child.stdout], [], [], 2 * TIME_LIMIT_S)
            more = self._child.stdout.read(1 << 16) if ready else b""
            assert more, "Chromium ended, or gave no answer"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, page: Path, scheme: str = "light") -> None:
        self.requests.clear()
        size = {"width": 1200, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        media = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=media)
        self.call("Page.navigate", url=page.as_uri())
        loaded = (
            f"location.href == {json.dumps(page.as_uri())} && document.readyState == 'complete'"
        )
        wait_until(lambda: self.evaluate(loaded), f"{page} to load")

    def evaluate(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector: str, expression: str) -> Any:
        """The value of `expression` for each visible element `e` that `selector` finds."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")
