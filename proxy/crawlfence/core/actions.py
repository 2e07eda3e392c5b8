"""What a rule can ask for, and what can be done with a request."""

from enum import StrEnum
from typing import Final, Self


class RuleAction(StrEnum):
    """The `action` of a rule. They are listed from the most permissive to the strictest."""

    ALLOW = "allow"
    ROBOTS = "robots"
    DENY = "deny"


class Action(StrEnum):
    """What the engine decides to do. The value is the label in metrics and logs."""

    past_tense: str
    status: int | None
    """The usual status of the refusal. None if the request is forwarded."""

    ALLOW = "allow", "allowed", None
    DELAY = "delay", "held", None
    DENY = "deny", "denied", 403
    THROTTLE = "throttle", "throttled", 429
    CHALLENGE = "challenge", "challenged", 429
    SHED = "shed", "shed", 503

    def __new__(cls, label: str, past_tense: str, status: int | None) -> Self:
        member = str.__new__(cls, label)
        member._value_ = label
        member.past_tense = past_tense
        member.status = status
        return member


# For the request path: in Python 3.11, looking a member up on its class is slow.
ALLOW: Final = Action.ALLOW
DENY: Final = Action.DENY
THROTTLE: Final = Action.THROTTLE
CHALLENGE: Final = Action.CHALLENGE
RULE_ASKS_ROBOTS: Final = RuleAction.ROBOTS
RULE_DENIES: Final = RuleAction.DENY

REFUSALS = frozenset(action for action in Action if action.status is not None)
