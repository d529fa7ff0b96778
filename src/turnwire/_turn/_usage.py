"""Folding a stream's usage reports into one."""

from .._model._values import Usage

_NOTHING = Usage()


def merge_usage(old: Usage | None, new: Usage) -> Usage:
    """The latest non-null value wins, and an unreported total is the sum."""
    old = old or _NOTHING
    if new.input_tokens == 0 and old.input_tokens:
        new = _without_zeros(new)
    input_tokens = old.input_tokens if new.input_tokens is None else new.input_tokens
    output_tokens = old.output_tokens if new.output_tokens is None else new.output_tokens
    reasoning = old.reasoning_tokens if new.reasoning_tokens is None else new.reasoning_tokens
    total = new.total_tokens
    if input_tokens is not None and output_tokens is not None:
        if reasoning and total == input_tokens + output_tokens + reasoning:
            output_tokens += reasoning  # The total shows that the server left it out.
        elif total is not None and old is _NOTHING:
            return new
        is_same = (input_tokens, output_tokens) == (old.input_tokens, old.output_tokens)
        if total is None and not is_same:
            total = input_tokens + output_tokens

    raw = old.raw | new.raw if old.raw else new.raw
    if old.raw and None in new.raw.values():
        raw |= {key: value for key, value in old.raw.items() if raw[key] is None}
    return Usage(
        input_tokens,
        output_tokens,
        old.total_tokens if total is None else total,
        old.cached_tokens if new.cached_tokens is None else new.cached_tokens,
        old.cache_write_tokens if new.cache_write_tokens is None else new.cache_write_tokens,
        reasoning,
        raw,
    )


def _without_zeros(report: Usage) -> Usage:
    """Gateways write 0 for what a late report does not know. Its total rests on that 0."""
    return Usage(
        output_tokens=report.output_tokens or None,
        reasoning_tokens=report.reasoning_tokens or None,
        raw={key: value for key, value in report.raw.items() if value != 0},
    )
