"""Comparing what was streamed with what the server finally says.

Events cannot be taken back, except by `Retracted`. So one rule serves wherever the two differ: the
leading parts that agree stand, the rest are retracted, and what is missing follows as deltas. That
rule is `match_text`. These functions only decide too, and `TurnBuilder` acts on what they say.
"""

from ._arguments import runnable_arguments
from ._draft import Draft


def corrected_answer(texts: list[Draft]) -> str | None:
    """The whole answer with each part's waiting correction applied, or `None` if there is none."""
    for draft in texts:
        if draft.correction is not None:
            return "".join([d.text if d.correction is None else d.correction for d in texts])
    return None


def judge_calls(closed: dict[Draft, bool]) -> tuple[dict[Draft, bool], dict[Draft, str]]:
    """Judge calls that are about to end. `closed` says which ones the server marked as done.

    Returns whether each is complete, and the calls that must start again with other arguments.
    """
    complete: dict[Draft, bool] = {}
    corrections: dict[Draft, str] = {}
    for call, is_closed in closed.items():
        if call.get("freeform"):  # Plain text does not show whether it is whole.
            arguments = call.text if is_closed else None
        else:
            arguments = runnable_arguments(call.text, is_closed=is_closed)
        complete[call] = arguments is not None and bool(call.get("name"))
        # The calls after a corrected one start again too, so that they keep their order.
        if corrections or arguments not in (None, call.text):
            corrections[call] = arguments or call.text
    return complete, corrections
