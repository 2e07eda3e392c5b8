"""`make bench`: crawlfence beside its peers, in one run. Prints Markdown tables."""

import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks import (
    challenge,
    commands,
    deployed,
    features,
    requests,
    rules,
    shield,
    stalls,
    store,
)
from tests.benchmarks.rig import LOAD_CORE, origin

PARTS = {
    "deployed": deployed.as_deployed,
    "harder": deployed.harder_requests,
    "peers": requests.beside_peers,
    "work": requests.kinds_of_work,
    "rules": rules.cost_of_rules,
    "shield": shield.cost_of_shield,
    "challenge": challenge.time_to_pass,
    "latency": requests.added_latency,
    "stalls": stalls.memory_of_stalls,
    "store": store.shared_store,
    "commands": commands.whole_commands,
    "features": features.cost_of_features,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
parser.add_argument("--seconds", type=int, default=1, help="for each of five rounds")
options = parser.parse_args()
os.environ["CRAWLFENCE_OFFLINE"] = "true"
os.sched_setaffinity(0, {LOAD_CORE})
with tempfile.TemporaryDirectory() as name, origin(Path(name)) as origin_port:
    for part in options.only:
        PARTS[part](Path(name), origin_port, options.seconds)
