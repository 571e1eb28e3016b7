"""Runs contenders in turn, and prints their medians, spread and ratios."""

import math
import statistics


class CannotRun(Exception):
    """Its text, the reason, takes the place of the contender's figures."""


def alternate(contenders, rounds):
    """Calls each contender once a round. Each returns a list; the result joins those, by name."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            try:
                if not isinstance(results[name], CannotRun):
                    results[name] += measure()
            except CannotRun as reason:
                results[name] = reason
    return results


def describe_spread(figures):
    """The distribution-free 95% confidence interval of the median; for too few figures, the range."""
    ordered = sorted(figures)
    if len(ordered) == 1:
        return "one run"
    rank = math.floor((len(ordered) + 1 - 1.96 * math.sqrt(len(ordered))) / 2)
    if rank < 1:
        return f"range {ordered[0]:.2f} to {ordered[-1]:.2f}, n={len(ordered)}"
    return f"95% CI {ordered[rank - 1]:.2f} to {ordered[-rank]:.2f}, n={len(ordered)}"


def show(title, unit, results, figure=float):
    """`figure` makes a number of each result. Ratios are to the first contender."""
    print(f"\n{title}")
    first = None
    for name, values in results.items():
        if isinstance(values, CannotRun):
            print(f"  {name:26} cannot run: {values}")
            continue
        figures = [figure(value) for value in values]
        median = statistics.median(figures)
        first = median if first is None else first
        ratio = f"{median / first:.2f}x" if first > 0 and median > 0 else ""
        print(f"  {name:26} {median:10.2f} {unit:4} {ratio:>9}  {describe_spread(figures)}")
