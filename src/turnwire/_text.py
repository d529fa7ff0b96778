"""Making a server's strings safe to encode and to show."""


def encodable(text: str) -> str:
    """Join surrogate halves that pair up, and turn the others into U+FFFD."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def excerpt(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters."""
    shown = text[: limit + 1]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."
