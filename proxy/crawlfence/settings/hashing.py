"""The short hash that tells whether two servers run the same configuration.

Anyone who can read the metrics sees it, and could test guesses against it. So the admin token,
the shield's secrets, the passwords in URLs and the values that rules compare with are left out.
Paths count as they are written, so the folder does not matter.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from typing import Any

from pydantic import SecretStr

from crawlfence.settings.match import MatchSettings
from crawlfence.settings.policy_tests import PolicyTest
from crawlfence.settings.schema import Settings
from crawlfence.settings.section import Section, classes_in, fields_by_key, section_of

# A policy's tests repeat its secrets, and change nothing that it does.
_LEFT_OUT = {SecretStr, PolicyTest}
_USER_AND_PASSWORD = re.compile(r'(?<=://)[^/"]*@')


def config_hash(data: dict[str, Any], files: Iterable[bytes]) -> str:
    """The hash of valid settings as they are written, and of the files that they name."""
    public = _without_secrets({"admin": {}} | data, Settings) | {
        # The store also takes its password in the query.
        "store": data.get("store", "").partition("?")[0].rpartition("@")[2],
    }
    digest = sha256(
        _USER_AND_PASSWORD.sub("", json.dumps(public, sort_keys=True, default=str)).encode()
    )
    for content in files:
        digest.update(sha256(content).digest())
    return digest.hexdigest()[:12]


def _without_secrets(value: Any, section: type[Section] | None) -> Any:
    """The schema tells what is secret. A key alone cannot, since it may be the operator's name."""
    if isinstance(value, list):
        return [_without_secrets(each, section) for each in value]
    if section is None or not isinstance(value, dict):
        return value
    public = {}
    for key, inner in value.items():
        classes, inner_section = _types_of(section, key)
        if section is MatchSettings and dict in classes:
            public[key] = sorted(inner)
        elif classes.isdisjoint(_LEFT_OUT):
            public[key] = _without_secrets(inner, inner_section)
    return public


@cache
def _types_of(section: type[Section], key: str) -> tuple[frozenset[type], type[Section] | None]:
    """The classes that a field names, and its model. Reading an annotation is slow."""
    annotation = fields_by_key(section)[key].annotation
    return frozenset(classes_in(annotation)), section_of(annotation)
