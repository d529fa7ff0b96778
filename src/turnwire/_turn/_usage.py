"""Folding a stream's usage reports into one."""

from .._model._values import Usage

_NOTHING = Usage()


def merge_usage(old: Usage | None, new: Usage) -> Usage:
    """The latest non-null value wins, and an unreported total is the sum."""
    old = old or _NOTHING
    if new.input_tokens == 0 and old.input_tokens:
        new = _without_zeros(new)
    input_tokens = _latest(old.input_tokens, new.input_tokens)
    output_tokens = _latest(old.output_tokens, new.output_tokens)
    reasoning_tokens = _latest(old.reasoning_tokens, new.reasoning_tokens)
    total = new.total_tokens
    if input_tokens is not None and output_tokens is not None:
        if reasoning_tokens and total == input_tokens + output_tokens + reasoning_tokens:
            output_tokens += reasoning_tokens  # The total shows that the server left it out.
        is_same = (input_tokens, output_tokens) == (old.input_tokens, old.output_tokens)
        if total is None and not is_same:
            total = input_tokens + output_tokens

    raw = new.raw
    if old.raw:
        raw = old.raw | {key: _latest(old.raw.get(key), value) for key, value in raw.items()}
    return Usage(
        input_tokens,
        output_tokens,
        _latest(old.total_tokens, total),
        _latest(old.cached_tokens, new.cached_tokens),
        _latest(old.cache_write_tokens, new.cache_write_tokens),
        reasoning_tokens,
        raw,
    )


def _without_zeros(report: Usage) -> Usage:
    """Gateways write 0 for what a late report does not know. Its total rests on that 0."""
    return Usage(
        output_tokens=report.output_tokens or None,
        reasoning_tokens=report.reasoning_tokens or None,
        raw={key: value for key, value in report.raw.items() if value != 0},
    )


def _latest(old: int | None, new: int | None) -> int | None:
    return old if new is None else new
