"""Interactive shells that have wallprof's completion, each on a terminal of its own."""

import contextlib
import os
import pty
from pathlib import Path

import pytest
from harness import ROOT, read_line, require

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# In both, Ctrl-T prints the line that is being edited, and empties it.
BASH_SETUP = f"""
. {BASH_COMPLETION}
show() {{ printf '%s\\n' "$READLINE_LINE"; READLINE_LINE=; }}
bind -x '"\\C-t": show'
echo ready
"""
ZSH_SETUP = """
fpath=($HOME $fpath)
autoload -U compinit && compinit -u -D
unsetopt auto_list
show() { print -r -- $BUFFER >&3; BUFFER= }
exec 3>&1
zle -N show && bindkey -e && bindkey '^T' show
echo ready
"""


class Shell:
    def __init__(self, lab, name):
        require(name)
        if name == "bash" and not BASH_COMPLETION.exists():
            pytest.skip("bash-completion is not installed")
        home = lab.directory / "home"
        (home / "completions").mkdir(parents=True)
        (home / "completions" / "wallprof").symlink_to(ROOT / "packaging" / "completion.bash")
        (home / "_wallprof").symlink_to(ROOT / "packaging" / "completion.zsh")
        (home / ".bashrc").write_text(BASH_SETUP)
        (home / ".zshrc").write_text(ZSH_SETUP)
        environment = {
            **os.environ,
            **dict.fromkeys(["HOME", "ZDOTDIR", "BASH_COMPLETION_USER_DIR"], str(home)),
            "PATH": f"{lab.programs}:/usr/bin:/bin",
            "INPUTRC": os.devnull,
            "TERM": "vt100",
        }
        self.keyboard, terminal = pty.openpty()
        lab.cleanups.append(lambda: os.close(self.keyboard))
        os.set_blocking(self.keyboard, False)
        options = ["--no-globalrcs"] if name == "zsh" else []
        self.process = lab.start(name, *options, "-i", stdin=terminal, stderr=terminal, env=environment)
        os.close(terminal)
        while read_line(self.process) != "ready":  # after whatever /etc/bash.bashrc prints
            pass

    def complete(self, line):
        """What the line has become after a Tab."""
        with contextlib.suppress(BlockingIOError):
            os.read(self.keyboard, 1 << 16)  # a full terminal would block the shell
        os.write(self.keyboard, line.encode() + b"\t\x14")
        return read_line(self.process)
