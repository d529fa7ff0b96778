"""Making a server's strings safe to encode and to show."""

import re
from collections.abc import Iterable

_AUTH_URL = r"""(?i)(auth\w{0,12}ur[li][\\"']* ?[:=]\W{0,9})\w[^\s"']*"""


def encodable(text: str) -> str:
    """Join surrogate halves that pair up, and turn the others into U+FFFD."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def without_secrets(text: str) -> str:
    """Hide the value of any `auth_url`: whoever holds one can complete the user's sign-in."""
    return re.sub(_AUTH_URL, r"\1...", text) if "auth" in text.lower() else text


def excerpt(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters, fit for a log."""
    shown = without_secrets(text[: 2 * limit])[: limit + 1]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."


def match_text(shown: Iterable[str], final: str) -> tuple[int, str]:
    """Compare the pieces of text that were shown with the final text that a server gives.

    Returns how many of the leading pieces `final` repeats, and what it has after those:

        match_text(["Hel", "lo"], "Hello!") == (2, "!")
        match_text(["Hel", "p"], "Hello!") == (1, "lo!")
    """
    count = length = 0
    for piece in shown:
        if not final.startswith(piece, length):
            break
        count += 1
        length += len(piece)
    return count, final[length:]
