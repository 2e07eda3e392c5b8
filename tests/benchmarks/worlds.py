"""The shield in worlds drawn at random, on a fake clock. `tests/shield/worlds.py` has the judge.

python -m tests.benchmarks.worlds [--first SEED] [--worlds N] [--only floods|healthy|rushes]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from statistics import mean

from tests.shield.worlds import Flood, Healthy, judge_flood, judge_healthy


def flood_of(seed):
    flood = Flood.draw(seed)
    return flood, judge_flood(flood)


def healthy_of(seed, event=None):
    healthy = Healthy.draw(seed, event)
    return healthy, judge_healthy(healthy)


def one_line(*records):
    fields = {name: value for each in records for name, value in each._asdict().items()}
    fields = vars(fields.pop("site")) | fields
    return " ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in fields.items()
    )


def show_healthy(sort, judged):
    for healthy, result in judged:
        if not result.is_unharmed:
            print(" ", one_line(healthy, result))
    print(f"{sort} unharmed: {mean(result.is_unharmed for _, result in judged):.1%}")
    print(f"{sort} with a refusal: {sum(result.refusals > 0 for _, result in judged)}")


def show_floods(judged):
    for flood, result in judged:
        if not result.is_held or result.known_served < 0.9 or result.refused_while_settling:
            print(" ", one_line(flood, result))
    results = [result for _, result in judged]
    print(f"Floods held: {mean(each.is_held for each in results):.1%}")
    print(f"Known visitors served: {mean(each.known_served for each in results):.1%}")
    print(f"Search crawlers served: {mean(each.search_served for each in results):.1%}")
    print(f"First-time visitors served: {mean(each.new_served for each in results):.1%}")
    refusing = sum(each.refused_while_settling > 0 for each in results)
    print(f"Worlds in which a known visitor was refused while it settled: {refusing}")
    refusing = sum(each.refused_after_settling > 0 for each in results)
    print(f"Worlds in which one came while it settled, and was refused later: {refusing}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=10_000, help="the first seed")
    parser.add_argument("--worlds", type=int, default=500, help="of each sort")
    parser.add_argument("--only", choices=["floods", "healthy", "rushes"])
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.worlds)
    with ProcessPoolExecutor() as pool:
        if options.only in (None, "healthy"):
            show_healthy("Healthy worlds", list(pool.map(healthy_of, seeds)))
        if options.only in (None, "rushes"):
            show_healthy("Rushes", list(pool.map(healthy_of, seeds, repeat("rush"))))
        if options.only in (None, "floods"):
            show_floods(list(pool.map(flood_of, seeds)))


if __name__ == "__main__":
    main()
