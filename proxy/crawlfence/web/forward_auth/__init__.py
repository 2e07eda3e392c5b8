"""Answers another proxy's question about a request, with the same engine's decision.

Each front end has an endpoint of its own. `questions` reads what it sends, `replies` puts our
answer in a form that it accepts, and `handler` joins the two.
"""

from crawlfence.web.forward_auth.handler import ForwardAuth
from crawlfence.web.forward_auth.replies import MAX_PACKED_BODY

__all__ = ["MAX_PACKED_BODY", "ForwardAuth"]
