"""The detector's running count of networks, against a count of its whole table."""

from collections import Counter
from random import Random

from crawlfence.verify.proxy_detection import KEPT_FOR, MAX_NETWORKS, _Arrival, _Arrivals


def test_each_recent_network_counts_once_by_its_latest_arrival():
    luck, now = Random(1), 0.0
    arrivals = _Arrivals(lambda: now)
    for _ in range(5000):
        now += KEPT_FOR if luck.random() < 0.002 else 1
        network = luck.randrange(3 * MAX_NETWORKS)
        if network not in arrivals.current:
            arrivals.add(network, luck.choice(list(_Arrival)))
        assert arrivals.counts() == Counter((arrivals.previous | arrivals.current).values())
