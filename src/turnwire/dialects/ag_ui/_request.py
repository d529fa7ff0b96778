"""What a run needs of the client's request."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...seam import Fields, JSONObject, dump_json, load_json_or


@dataclass(frozen=True)
class Request:
    thread_id: str | None
    run_id: str | None
    messages: list[JSONObject] | None
    """The conversation as the client has it, or `None` if that is unknown."""

    @classmethod
    def read(cls, body: Mapping[str, Any]) -> "Request":
        if not isinstance(body, Mapping):
            raise TypeError(f"request must be the parsed JSON body, not {type(body).__name__}")
        for key in ("threadId", "runId"):
            if not isinstance(body.get(key), str | None):
                raise ValueError(f"the request's {key} is not a string")
        # A copy, since a server may go on to add its own system prompt to the list.
        messages = body.get("messages")
        if messages is not None:
            messages = load_json_or(dump_json(messages), None)
            if not (isinstance(messages, list) and all(type(each) is dict for each in messages)):
                raise ValueError("the request's messages are not a list of JSON objects")
        return cls(body.get("threadId"), body.get("runId"), messages)

    @property
    def call_ids(self) -> list[str]:
        """The ids of the calls in the conversation so far."""
        messages = [Fields(message).lenient() for message in self.messages or ()]
        calls = [call for message in messages for call in message.objects("toolCalls")]
        return [call_id for call in calls if (call_id := call.string("id"))]
