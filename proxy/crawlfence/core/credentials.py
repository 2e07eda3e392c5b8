"""What a request proves with the shield's own cookies. Their signatures have been checked."""

from typing import NamedTuple


class Pass(NamedTuple):
    """Proof that a browser has passed the challenge."""

    identity: str
    age: float
    by_script: bool


class Credentials(NamedTuple):
    """A request's login and passes."""

    login: str | None = None
    """Tells one login from another."""
    passes: tuple[Pass, ...] = ()
    unripe_pass: str | None = None
    """The token of a pass whose waiting time is not over."""
    first_referer: str | None = None
    """The Referer of the request that was challenged. A refresh replaces it."""
    paid_for_asset: Pass | None = None
    """The pass that was charged only for an asset. The response may show that it was a page."""


NO_CREDENTIALS = Credentials()
