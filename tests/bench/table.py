"""Runs contenders in turn, and prints their medians, spread and ratios."""

import math
import statistics

MOST_ROUNDS_FACTOR = 10


class CannotRun(Exception):
    """Its text, the reason, takes the place of the contender's figures."""


def alternate(contenders, rounds, is_settled=lambda figures: True):
    """Calls each contender once a round. Each returns a list; the result joins those, by name.

    One whose figures are not settled after `rounds` goes on, up to a limit.
    """
    results = {name: [] for name in contenders}
    for done in range(rounds * MOST_ROUNDS_FACTOR):
        for name, measure in contenders.items():
            if isinstance(results[name], CannotRun) or (done >= rounds and is_settled(results[name])):
                continue
            try:
                results[name] += measure()
            except CannotRun as reason:
                results[name] = reason if done < rounds else results[name]
    return results


def median_interval(figures: list[float]) -> tuple[float, float] | None:
    """The distribution-free 95% confidence interval of the median, if there are enough figures for one."""
    ordered = sorted(figures)
    rank = math.floor((len(ordered) + 1 - 1.96 * math.sqrt(len(ordered))) / 2)
    return (ordered[rank - 1], ordered[-rank]) if rank >= 1 else None


def describe_spread(figures):
    if len(figures) == 1:
        return "one run"
    interval = median_interval(figures)
    low, high = interval or (min(figures), max(figures))
    return f"{'95% CI' if interval else 'range'} {low:.2f} to {high:.2f}, n={len(figures)}"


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
