"""Folding a stream's usage reports into one."""

from ._values import Usage

# Each report gets a `raw` of its own, so carrying over ever more keys would take quadratic time.
_MAX_CARRIED_KEYS = 100


def merge_usage(old: Usage | None, new: Usage) -> Usage:
    """The latest non-null value wins, and an unreported total is the sum."""
    old = old or _NOTHING
    input_tokens = _latest(old.input_tokens, new.input_tokens)
    output_tokens = _latest(old.output_tokens, new.output_tokens)
    total = new.total_tokens
    if total is None and (input_tokens, output_tokens) == (old.input_tokens, old.output_tokens):
        total = old.total_tokens
    if total is None and input_tokens is not None and output_tokens is not None:
        total = input_tokens + output_tokens

    raw = new.raw
    if 0 < len(old.raw) <= _MAX_CARRIED_KEYS:
        raw = old.raw | {key: _latest(old.raw.get(key), value) for key, value in raw.items()}
    return Usage(
        input_tokens,
        output_tokens,
        _latest(old.total_tokens, total),
        _latest(old.cached_tokens, new.cached_tokens),
        _latest(old.cache_write_tokens, new.cache_write_tokens),
        _latest(old.reasoning_tokens, new.reasoning_tokens),
        raw,
    )


def _latest(old: int | None, new: int | None) -> int | None:
    return old if new is None else new


_NOTHING = Usage()
