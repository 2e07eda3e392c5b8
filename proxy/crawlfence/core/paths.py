"""One spelling for paths and patterns, and the ways in which an origin may read a target.

The canonical spelling is ASCII and follows RFC 3986 section 6.2.2: escapes are in upper case,
unreserved characters are never escaped, and whatever a URL cannot hold always is. A reserved
character stays distinct from its escape, because sites write `Disallow: /*%2C` to hide only the
escaped copies of their pages. `*`, `$` and `^` are always escaped, so patterns can use them freely.
"""

import re
import string
from collections.abc import Mapping
from urllib.parse import quote

_UNRESERVED = string.ascii_letters + string.digits + "-._~"
_RESERVED = "/?:@!&'()+,;=[]"

# An escaped slash or backslash can give a target another reading.
_PLAIN_CODES = [f"{code:02X}" for code in range(128) if chr(code) not in _UNRESERVED + "/\\"]
_PLAIN_ESCAPE = f"%(?:[89A-F][0-9A-F]|{'|'.join(_PLAIN_CODES)})"
_PLAIN_TEXT = f"[{re.escape(_UNRESERVED + _RESERVED)}]*+"
_is_plain = re.compile(f"/{_PLAIN_TEXT}(?:{_PLAIN_ESCAPE}{_PLAIN_TEXT})*").fullmatch
# Passes over the upper-case escapes of non-ASCII bytes, of which some URLs consist.
_ESCAPE_TO_REVIEW = re.compile("%(?:[2-7a-f][0-9A-Fa-f]|[0-9A-F][a-f])")
_SURROGATE_THAT_IS_NO_BYTE = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_DOTS_WITH_PARAMETERS = re.compile(r"(/\.\.?);[^/]*")
_PARAMETERS = re.compile(";[^/]*")
# An escaped delimiter is data to every server, so it stays escaped.
_PATH_ESCAPES = {quote(character, safe=""): character for character in "/:@!&'()+,;=[]"}
_PATH_ESCAPES["%5C"] = "/"
_QUERY_ESCAPES = {quote(character, safe=""): character for character in "/?:@!'(),;[]"}
_may_have_escaped_delimiter = re.compile("%[2-5]").search
_SLASHES = re.compile("//+")
_SCHEME_AND_HOST = re.compile("(?:[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*)?")
_ESCAPED_ASCII = re.compile("%(?:25)*([0-7][0-9a-f])")
_MAX_DECODINGS = 3
_SEGMENT_NAME = re.compile(r"[/\\]([^/\\;?#\0]*)")


def readings(target: str) -> tuple[str, ...]:
    """The distinct ways to read an origin-form target, from as sent to fully resolved."""
    if _is_plain(target) and "/." not in target and "//" not in target:
        return (target,)
    sent = as_sent(target)
    path, mark, query = sent.partition("?")
    # An escaped slash alone may be part of a name, as in `/group%2Fproject`: see `decodings`.
    if not ("/." in path or "//" in path or "%2F." in path or "%5C." in path):
        return (sent,)
    *partly, fully = (resolved + mark + query for resolved in _resolutions(path))
    distinct = dict.fromkeys(reading for reading in (sent, *partly) if reading != fully)
    return (*distinct, fully)


def decodings(reading: str) -> tuple[str, ...]:
    """The other spellings that one reading has for a server that decodes it fully.

    Most servers take `/a%2Fb` for `/a/b`. Java servers also take `/a;x/b` for it.
    """
    if ";" not in reading and not ("%" in reading and _may_have_escaped_delimiter(reading)):
        return ()
    path, mark, query = reading.partition("?")
    query = _unescaped(query, _QUERY_ESCAPES)
    found = []
    for spelling in dict.fromkeys((path, _PARAMETERS.sub("", path))):
        decoded = _unescaped(spelling, _PATH_ESCAPES)
        if decoded != path:
            decoded = _without_dot_segments(_SLASHES.sub("/", decoded))
        found.append(decoded + mark + query)
    return tuple(spelling for spelling in dict.fromkeys(found) if spelling != reading)


def may_be_under(target: str, folder: str) -> bool:
    """Whether some server might take a target for this folder, or for a path in it.

    It errs towards yes, and ignores letter case. `folder` has no escape and no final slash.
    """
    if not target.startswith("/"):
        target = target_of(target)
    path, folder = target.partition("?")[0].lower(), folder.lower()
    decoded = _fully_decoded(path) if "%" in path else path
    if folder.rpartition("/")[2] not in decoded:
        return False
    segments, wanted = _SEGMENT_NAME.findall(decoded), folder.split("/")[1:]
    # Windows ignores dots and spaces at the end of a name.
    names = [name for segment in segments if (name := segment.rstrip(". \t"))]
    # Servers disagree on what `..` undoes, and on whether an escaped slash ends a parameter.
    has_dots = any(segment.rstrip(" \t") == ".." for segment in segments)
    if has_dots or (";" in decoded and len(segments) > path.count("/")):
        return set(wanted) <= set(names)
    return names[: len(wanted)] == wanted


def as_sent(target: str) -> str:
    """An origin-form target in the canonical spelling, without its fragment."""
    path = canonical(target.partition("#")[0])
    return path if path.startswith("/") else "/" + path


def target_of(url: str) -> str:
    """What follows the host in a URL. A target is returned as it is."""
    return _SCHEME_AND_HOST.sub("", url, count=1)


def canonical(text: str) -> str:
    """Respells text. A `%` that begins no escape stays, so that `/*%` matches every escape."""
    text = _ESCAPE_TO_REVIEW.sub(_respell_escape, text)
    octets = _SURROGATE_THAT_IS_NO_BYTE.sub("\ufffd", text).encode("utf-8", "surrogateescape")
    return quote(octets, safe=_RESERVED + "%")


def _respell_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def _fully_decoded(path: str) -> str:
    """A path in lower case, after several servers in a row have each decoded it."""
    for _ in range(_MAX_DECODINGS):
        path, count = _ESCAPED_ASCII.subn(lambda found: chr(int(found[1], 16)).lower(), path)
        if not count:
            break
    return path


def _unescaped(text: str, escapes: Mapping[str, str]) -> str:
    if "%" in text:
        for escape, character in escapes.items():
            text = text.replace(escape, character)
    return text


def _resolutions(path: str) -> list[str]:
    """Each kind of server gets its own reading, since `..` undoes a different segment in each."""
    nginx = path.replace("%2F", "/")
    iis = nginx.replace("%5C", "/")
    tomcat = _DOTS_WITH_PARAMETERS.sub(r"\1", path)
    all_at_once = _DOTS_WITH_PARAMETERS.sub(r"\1", iis)
    merged = [_SLASHES.sub("/", each) for each in (path, tomcat, nginx, iis, all_at_once)]
    resolved = {each: _without_dot_segments(each) for each in {path, *merged}}
    return [resolved[each] for each in (path, *merged)]


def _without_dot_segments(path: str) -> str:
    """RFC 3986 section 5.2.4."""
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return "/" + "/".join(kept)
