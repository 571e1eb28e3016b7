"""Drives headless Chromium through its DevTools protocol, over a pair of pipes. It opens only local files."""

import base64
import json
import os
import select
import signal
import subprocess
from collections import Counter

from harness import DEADLINE_S, wait_until

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server --remote-debugging-pipe"
).split()
KEY_CODES = {"Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, directory):
        flags = [*FLAGS, f"--user-data-dir={directory}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # it refuses to start as root otherwise
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.received = b""
        self.events = []
        self.last_id = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 900)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], DEADLINE_S)[0], "Chromium does not answer"
            block = os.read(self.process.stdout.fileno(), 1 << 20)
            assert block, "Chromium has exited"
            self.received += block
        message, _, self.received = self.received.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.last_id:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, path):
        """Returns once the page has drawn itself."""
        self.url = path.as_uri()
        self.evaluate("window.stale = true")
        self.navigate()
        self.wait_until_drawn()

    def navigate(self):
        self.call("Page.navigate", url=self.url)

    def reload(self):
        """Returns once the file is read again."""
        wait_until(lambda: self.evaluate("document.readyState") == "complete", "the page is loaded")
        seen = len(self.events)
        self.call("Page.reload")
        while not any(event.get("method") == "Page.loadEventFired" for event in self.events[seen:]):
            self.events.append(self.receive())

    def wait_until_drawn(self):
        drawn = "!window.stale && document.querySelector('main')?.hidden === false"
        wait_until(lambda: self.evaluate(drawn) or self.errors(), "the page is drawn")
        assert self.errors() == []

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', () => done()); history.back(); })")

    def errors(self):
        kinds = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return [event for event in self.events if event.get("method") in kinds]

    def requests(self):
        """What was fetched, apart from data in the page itself."""
        sent = (event for event in self.events if event.get("method") == "Network.requestWillBeSent")
        return [url for event in sent if not (url := event["params"]["request"]["url"]).startswith("data:")]

    def all(self, selector, field="textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.{field})")

    def seconds(self, selector):
        """The exact values of the times in these elements."""
        return [float(value) for value in self.all(f"{selector} data", "value")]

    def on(self, selector, text, expression):
        """Evaluates it with `it` as the first element whose text begins with `text`."""
        return self.evaluate(
            f"""(it => ({expression}))([...document.querySelectorAll({json.dumps(selector)})]
                    .find(e => e.textContent.trim().startsWith({json.dumps(text)})))"""
        )

    def boxes(self, selector):
        return self.all(selector, "getBoundingClientRect().toJSON()")

    def mouse(self, kind, x, y):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1, x=x, y=y)

    def drag(self, selector, text="", start=0.5, end=0.5):
        """Presses and releases the mouse at those shares of an element's width."""
        box = self.on(
            selector, text, "it.scrollIntoView({block: 'center'}), it.getBoundingClientRect().toJSON()"
        )
        for kind, share in (("Moved", start), ("Pressed", start), ("Moved", end), ("Released", end)):
            self.mouse(kind, box["x"] + share * box["width"], box["y"] + box["height"] / 2)

    def click(self, selector, text=""):
        """Then moves away: a click can scroll the page, which would put something else under the pointer."""
        self.drag(selector, text)
        self.mouse("Moved", 0, 0)

    def type(self, selector, text):
        self.on(selector, "", "it.focus(), it.select()")
        self.call("Input.insertText", text=text)

    def choose(self, selector, value):
        self.on(selector, "", f"it.value = {json.dumps(value)}, it.dispatchEvent(new Event('change'))")

    def press(self, *keys):
        for key in keys:
            codes = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **codes)
            self.call("Input.dispatchKeyEvent", type="keyUp", **codes)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def colours(self, areas):
        """What is painted in each (x, y, width, height) of the window, as RGB, the commonest first."""
        pixels = self.evaluate(
            f"""(async () => {{
                    const image = new Image();
                    image.src = 'data:image/png;base64,{base64.b64encode(self.screenshot()).decode()}';
                    await image.decode();
                    const context = new OffscreenCanvas(image.width, image.height)
                        .getContext('2d', {{ willReadFrequently: true }});
                    context.drawImage(image, 0, 0);
                    return {json.dumps(areas)}.map(area => context.getImageData(...area).data.join());
                }})()"""
        )
        rgbas = ([int(number) for number in area.split(",")] for area in pixels)
        counts = (Counter(zip(rgba[0::4], rgba[1::4], rgba[2::4])) for rgba in rgbas)
        return [[colour for colour, _ in count.most_common()] for count in counts]
