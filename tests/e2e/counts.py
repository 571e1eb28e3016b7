"""What the tests of `wallprof count` share, on the host and in the guests."""

import json
from collections import Counter

ROUND = 1000  # as in known_calls.c
FAMILY_CALLS = 8 * ROUND
RELAY_CALLS = 200


def result_in(output):
    """A launched command's own lines come first."""
    return json.loads(output.splitlines()[-1])


def counts_in(output):
    return {entry["probe"]: entry["count"] for entry in result_in(output)["counts"]}


def count(lab, *arguments, **options):
    return counts_in(lab.wallprof("count", "--json", *arguments, **options).stdout)


def callers_in(entry, depth=0):
    """The calls of one probe, by the function that far out in their stacks."""
    calls = Counter()
    for caller in entry["callers"]:
        calls[caller["stack"][depth]["function"]] += caller["count"]
    return calls
