"""A shell in a tmux server of the test's own."""

import contextlib
import os
import shlex
import signal
import time

from harness import DEADLINE_S, require, wait_until

PROMPT = "ready>"


class Terminal:
    def __init__(self, lab, width=80, height=24):
        require("tmux", "bash")
        self.lab = lab
        socket = lab.directory / "tmux.sock"
        self.client = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "TMPDIR": str(lab.directory), "HISTFILE": ""}
        environment.pop("NO_COLOR", None)
        lab.start(*self.client, "-D", env=environment)
        wait_until(socket.exists, "tmux listens")
        shell = ["env", f"PS1={PROMPT} ", "bash", "--norc"]
        self.tmux("new-session", "-d", "-x", width, "-y", height, *shell)
        lab.cleanups.append(self.close)
        self.expect(PROMPT)

    def close(self):
        """A hang-up alone can leave a sanitized program stuck in its leak check."""
        session = self.tmux("display", "-p", "#{pane_pid}").strip()
        for pid in self.lab.run("pgrep", "--session", session, status=None).stdout.split():
            if pid != session:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
        self.tmux("kill-server")

    def tmux(self, *arguments):
        return self.lab.run(*self.client, *arguments, encoding="utf-8").stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.press("-l", line + "\n")

    def top(self, *arguments, environment=""):
        command = shlex.join(str(word) for word in (self.lab.wallprof_path, "top", *arguments))
        self.type(f"clear; {environment} {command}")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def expect(self, *parts, without=()):
        """Returns the screen once it shows all of `parts` and none of `without`."""
        deadline = time.monotonic() + DEADLINE_S
        while True:
            screen = self.screen()
            if all(part in screen for part in parts) and not any(part in screen for part in without):
                return screen
            assert time.monotonic() < deadline, f"wanted {parts} without {without} in\n{screen}"
            time.sleep(0.03)

    def expect_shell(self, status=0):
        """The shell has the terminal back as it was, and the last command ended with `status`."""
        self.expect(PROMPT, without=["1 waits"])
        self.type("echo status=$? $(stty -a | grep -ow -e '-\\?icanon' -e '-\\?echo').")
        screen = self.expect(f"status={status} icanon echo.")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        return screen
