"""Folding a stream's usage reports into one."""

from .._model._values import JSONObject, Usage

_NOTHING = Usage()


def merge_usage(old: Usage | None, new: Usage) -> Usage:
    """The counts after a `new` report. A count that it lacks stays as it was."""
    old = old or _NOTHING
    if new.input_tokens == 0 and old.input_tokens:
        new = _without_zeros(new)
    input_tokens = old.input_tokens if new.input_tokens is None else new.input_tokens
    output_tokens = old.output_tokens if new.output_tokens is None else new.output_tokens
    reasoning = old.reasoning_tokens if new.reasoning_tokens is None else new.reasoning_tokens
    output_tokens, total = _add_up(input_tokens, output_tokens, reasoning, new.total_tokens, old)
    if old is _NOTHING and (output_tokens, total) == (new.output_tokens, new.total_tokens):
        return new
    return Usage(
        input_tokens,
        output_tokens,
        old.total_tokens if total is None else total,
        old.cached_tokens if new.cached_tokens is None else new.cached_tokens,
        old.cache_write_tokens if new.cache_write_tokens is None else new.cache_write_tokens,
        reasoning,
        _merge_raw(old.raw, new.raw) if old.raw else new.raw,
    )


def _add_up(
    inputs: int | None, outputs: int | None, reasoning: int | None, total: int | None, old: Usage
) -> tuple[int | None, int | None]:
    """The output count and the total, made to agree with each other."""
    if inputs is None or outputs is None:
        return outputs, total
    if reasoning and total == inputs + outputs + reasoning:
        return outputs + reasoning, total  # The total shows that the output left the reasoning out.
    if total is None and (inputs, outputs) != (old.input_tokens, old.output_tokens):
        return outputs, inputs + outputs
    return outputs, total


def _merge_raw(old: JSONObject, new: JSONObject) -> JSONObject:
    raw = old | new
    if None in new.values():
        raw |= {key: value for key, value in old.items() if raw[key] is None}
    return raw


def _without_zeros(report: Usage) -> Usage:
    """The report without the zeros that mean "unknown", and without the total that they spoil.

    Ollama opens with an estimate of the input, and ends with 0 if it has no count of it.
    """
    return Usage(
        output_tokens=report.output_tokens or None,
        reasoning_tokens=report.reasoning_tokens or None,
        raw={key: value for key, value in report.raw.items() if value != 0},
    )
