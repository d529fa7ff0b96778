"""Frames that Nodexa and OpenAI Responses share."""

from tests.helpers import typed

CREATED = typed("response.created", response={"id": "resp_1", "status": "in_progress"})


def event(name, /, **fields):
    return typed(f"response.{name}", **fields)


def text(delta, **place):
    return event("output_text.delta", delta=delta, **place)


def thought(delta, **place):
    return event("reasoning_summary_text.delta", delta=delta, **place)


def arguments(delta, **place):
    return event("function_call_arguments.delta", delta=delta, **place)


def added(item, index=None):
    return event("output_item.added", item=item, output_index=index)


def done(item, index=None):
    return event("output_item.done", item=item, output_index=index)


def completed(*output, **fields):
    return event(
        "completed", response={"id": "resp_1", "status": "completed", "output": output} | fields
    )


def message(*texts, **fields):
    content = [{"type": "output_text", "text": each} for each in texts]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def reasoning(*texts, **fields):
    summary = [{"type": "summary_text", "text": each} for each in texts]
    return {"type": "reasoning", "summary": summary, **fields}


def call(call_id, json_text="", name="f", **fields):
    return {
        "type": "function_call",
        "call_id": call_id,
        "name": name,
        "arguments": json_text,
        **fields,
    }
