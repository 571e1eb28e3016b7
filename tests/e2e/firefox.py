"""Drives headless Firefox through Marionette, with the interface of Browser. It makes no network request."""

import json
import os
import socket
import subprocess

from browser import Browser
from harness import DEADLINE_S, wait_until

# Marionette itself turns off updates, telemetry, safe browsing and the like.
PREFERENCES = {
    "dom.ipc.processPrelaunch.enabled": False,  # spare processes only slow the start
    "marionette.port": 0,
    "media.gmp-manager.updateEnabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
# Forbids connections to other hosts. Without it a release ignores services.settings.server.
OFFLINE = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
KEYS = {
    "Enter": "\ue007",
    "Escape": "\ue00c",
    "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class Firefox(Browser):
    def __init__(self, directory):
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()
        )
        (directory / "user.js").write_text("\n".join(lines))
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", directory]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # It writes to the home directory even when it is given a profile.
        environment = {"PATH": os.environ["PATH"], "HOME": directory, **OFFLINE}
        self.process = subprocess.Popen(command, env=environment, start_new_session=True, **quiet)
        try:
            self.connect(directory / "MarionetteActivePort")
        except BaseException:
            self.close()
            raise

    def connect(self, port_file):
        port = wait_until(lambda: port_file.exists() and port_file.read_text(), "Firefox listens")
        self.stream = socket.create_connection(("127.0.0.1", int(port)), DEADLINE_S).makefile("rwb")
        self.events = []
        self.receive()
        self.call("WebDriver:NewSession")
        self.resize(1280, 900)

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, method, **params):
        request = json.dumps([0, 1, method, params]).encode()
        self.stream.write(b"%d:%s" % (len(request), request))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return ({expression})", args=[])["value"]

    def resize(self, width, height):
        self.call("WebDriver:SetWindowRect", width=width, height=height)

    def navigate(self):
        self.call("WebDriver:Navigate", url=self.url)

    def reload(self):
        self.call("WebDriver:Refresh")

    def act(self, device, *actions):
        self.call("WebDriver:PerformActions", actions=[{"type": device, "id": device, "actions": actions}])

    def mouse(self, kind, x, y):
        button = {"Pressed": "pointerDown", "Released": "pointerUp"}.get(kind)
        move = {"type": "pointerMove", "x": round(x), "y": round(y)}
        self.act("pointer", {"type": button, "button": 0} if button else move)

    def type(self, selector, text):
        self.on(selector, "", "it.focus(), it.select()")
        self.press(*text)

    def press(self, *keys):
        strokes = ({"type": way, "value": KEYS.get(key, key)} for key in keys for way in ("keyDown", "keyUp"))
        self.act("key", *strokes)
