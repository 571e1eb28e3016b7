"""Records churn.c for a long time, and fails if wallprof ends with more than it had at minute five."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import BUILT_WALLPROF, Lab

TOLERANCE = 1.1
BASELINE_MINUTE = 5


class Usage(NamedTuple):
    memory_kib: int
    mappings: int
    descriptors: int


def read_usage(pid: int) -> Usage:
    """Memory is what is resident and no file's, since the kernel drops a file's pages as it likes."""
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return Usage(
        sum(int(status[field].split()[0]) for field in ("RssAnon", "RssShmem", "VmSwap")),
        len((process / "maps").read_text().splitlines()),
        len(list((process / "fd").iterdir())),
    )


def watch_for_a_minute(pid: int) -> Usage:
    """The medians, as each figure swings with the threads that are alive."""
    readings = []
    for _ in range(60):
        time.sleep(1)
        readings.append(read_usage(pid))
    return Usage(*(statistics.median_low(column) for column in zip(*readings)))


def soak(lab: Lab, minutes: int) -> bool:
    lab.wallprof_path = BUILT_WALLPROF.resolve()
    recorder = lab.start_recording("-p", lab.start(lab.build("../soak/churn.c"), ready=True).pid)
    print("minute", *Usage._fields)
    history = []
    for minute in range(1, minutes + 1):
        history.append(watch_for_a_minute(recorder.pid))
        print("{:6} {:10} {:8} {:11}".format(minute, *history[-1]), flush=True)
    lab.finish_recording(recorder)
    print(f"The recording has {lab.report()['duration_s']:.0f} s.")
    pairs = zip(Usage._fields, history[BASELINE_MINUTE - 1], history[-1])
    grown = [field for field, early, late in pairs if late > TOLERANCE * early]
    print(f"Grown by over a tenth since minute {BASELINE_MINUTE}: {', '.join(grown) or 'nothing'}.")
    return not grown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    minutes = parser.parse_args().minutes
    if minutes <= BASELINE_MINUTE:
        parser.error(f"give it more than {BASELINE_MINUTE} minutes")
    with tempfile.TemporaryDirectory(prefix="wallprof-soak-") as name:
        lab = Lab(Path(name), Path(name))
        try:
            return 0 if soak(lab, minutes) else 1
        finally:
            lab.close()


if __name__ == "__main__":
    sys.exit(main())
