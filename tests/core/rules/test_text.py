"""Wildcards take a shortcut or RE2, by where their stars are. Both must agree with the shell's."""

from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from crawlfence.core.rules.text import TextPatterns


@given(st.lists(st.text("aAb*", max_size=4), max_size=3), st.text("aAb\n", max_size=4))
def test_a_star_stands_for_anything_wherever_it_is(patterns, text):
    assert TextPatterns(patterns).match(text) == any(fnmatchcase(text, each) for each in patterns)
    in_any_case = any(fnmatchcase(text.lower(), each.lower()) for each in patterns)
    assert TextPatterns(patterns, ignore_case=True).match(text) == in_any_case


def test_an_ending_matches_in_every_letter_case():
    """A server that turns a value into capitals reads the long s as an S."""
    assert TextPatterns(["*list"], ignore_case=True).match("a-li\N{LATIN SMALL LETTER LONG S}t")
