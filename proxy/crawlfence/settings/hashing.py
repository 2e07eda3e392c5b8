"""The short hash that tells whether two servers run the same configuration.

Anyone who can read the metrics sees it, and could test guesses against it. So the admin token,
the shield's secrets, the passwords in URLs and the values that rules compare with are left out.
Paths count as they are written, so the folder does not matter.
"""

import json
import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

_NAMED_VALUES = ("query", "header", "cookie")
_USER_AND_PASSWORD = re.compile(r'(?<=://)[^/"]*@')


def config_hash(data: dict[str, Any], files: Iterable[bytes]) -> str:
    """The hash of valid settings as they are written, and of the files that they name."""
    public = _without_secrets(data) | {
        "admin": {key: value for key, value in data.get("admin", {}).items() if key != "token"},
        # The store also takes its password in the query.
        "store": data.get("store", "").partition("?")[0].rpartition("@")[2],
    }
    digest = sha256(
        _USER_AND_PASSWORD.sub("", json.dumps(public, sort_keys=True, default=str)).encode()
    )
    for content in files:
        digest.update(sha256(content).digest())
    return digest.hexdigest()[:12]


def _without_secrets(value: Any, key: str = "") -> Any:
    # A policy's tests repeat its secrets, and change nothing that it does.
    if key in ("secrets", "tests"):
        return None
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    if not isinstance(value, dict):
        return value
    if key in _NAMED_VALUES:
        return sorted(value)
    return {name: _without_secrets(each, name) for name, each in value.items()}
