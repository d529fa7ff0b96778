"""Anthropic's token counts."""

from ... import Usage
from ...seam import Fields

# The API counts three kinds of input apart, and `Usage.input_tokens` is their sum.
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def usage_in(report: Fields, earlier: Usage | None = None) -> Usage:
    """Read a `usage` object. It may revise only some of the counts that were reported `earlier`."""
    inputs = [*map(report.integer, _INPUT_COUNTS)]
    if earlier and None in inputs and any(inputs):
        before = map(Fields(earlier.raw).integer, _INPUT_COUNTS)
        inputs = [old if new is None else new for old, new in zip(before, inputs, strict=True)]
    _, cached, written = inputs
    input_tokens = None if inputs == [None] * 3 else sum(filter(None, inputs))
    output_tokens = report.integer("output_tokens")
    total = reasoning = None
    if earlier is None and input_tokens is not None and output_tokens is not None:
        total = input_tokens + output_tokens  # For a later report, the builder adds them up.
    if "output_tokens_details" in report.raw:
        reasoning = report.object("output_tokens_details").integer("thinking_tokens")
    return Usage(input_tokens, output_tokens, total, cached, written, reasoning, report.raw)


def compaction_usage_in(report: Fields) -> Usage | None:
    """What summarising the context cost. A `usage` object lists that, but does not count it."""
    totals: dict[str, int] = {}
    for iteration in report.lenient().objects("iterations"):
        if iteration.raw.get("type") == "compaction":
            for name in (*_INPUT_COUNTS, "output_tokens"):
                if (count := iteration.integer(name)) is not None:
                    totals[name] = totals.get(name, 0) + count
    return usage_in(Fields(totals)) if totals else None
