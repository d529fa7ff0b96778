"""Writes a turn as one AG-UI run."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ... import Reasoning, ServerError, Step, ToolCall, TurnEnded, TurnStatus
from ...seam import JSONObject, dump_json
from ...seam.writing import HOLE, OutgoingPart, OutgoingTurn, frame, frame_pattern, present
from .._browser import BrowserWriter, delta_frames, ending_data, failure_data, token_counts
from ._request import Request
from ._steps import StepChanges

_RETRACTED = "retracted"
# With this, a snapshot removes the activities of that type only. A request lists no activities, so
# those of earlier runs could not be put back.
_REMOVE_RETRACTED = {"@ag-ui/client": {"authoritativeActivityTypes": [_RETRACTED]}}
_MAX_FRAME_SIZE = 10 * 2**20  # `HttpAgent` gives up the run at a longer one.


class AGUIWriter(BrowserWriter):
    def __init__(self, turn: OutgoingTurn, request: Request) -> None:
        super().__init__(turn, request.call_ids)
        self._request = request
        self._run: JSONObject = {}
        self._id_seed = ""
        self._steps = StepChanges()
        self._erasures = 0
        self._messages: dict[str, None] = {}  # The ids of those that hold parts.
        self._unended: dict[OutgoingPart, str] = {}  # Parts, and their messages that are open.
        self._last_text: OutgoingPart | None = None  # It has ended, but more may join its message.

    def start(self) -> bytes:
        request, turn = self._request, self.turn
        self._run = {
            "threadId": request.thread_id or turn.conversation_id or turn.new_id("thread_"),
            "runId": request.run_id or turn.new_id("run_"),
        }
        # A message with the id of an earlier one would be appended to it. So ids must differ from
        # run to run, even if the upstream gives each of its answers the same id.
        self._id_seed = ascii((self._run, turn.new_id(""), len(request.messages or ())))
        return _event("RUN_STARTED", **self._run, protocolVersion="1.0", metadata=self.turn_data())

    def new_id(self, name: str) -> str:
        return hashlib.shake_128(f"{self._id_seed}{name!a}".encode()).hexdigest(12)

    def open_prose(self, out: OutgoingPart) -> bytes:
        if out.kind is Reasoning:
            frames, message_id = self._end_text(), self._add_message(out)
            frames += _event("REASONING_START", messageId=message_id)
            frames += _event("REASONING_MESSAGE_START", messageId=message_id, role="reasoning")
        elif self._last_text:
            # Some APIs begin a new part at each citation, and a page draws a bubble for a message.
            frames, message_id = b"", self._unended.pop(self._last_text)
            self._last_text = None
        else:
            message_id = self._add_message(out)
            frames = _event("TEXT_MESSAGE_START", messageId=message_id, role="assistant")
        self._unended[out] = message_id
        kind = "REASONING_MESSAGE_CONTENT" if out.kind is Reasoning else "TEXT_MESSAGE_CONTENT"
        out.pattern = frame_pattern(None, {"type": kind, "messageId": message_id, "delta": HOLE})
        return frames

    def close_prose(self, out: OutgoingPart) -> bytes:
        is_latest = self._unended[out] == next(reversed(self._messages))
        if is_latest and out.kind is not Reasoning:
            self._last_text = out
            return b""
        return self._end_message(out)

    def open_client_call(self, out: OutgoingPart) -> bytes:
        """Until the ending, a call is only a preview, in custom events.

        In AG-UI a call that has started must be ended, clients run it then, and no event takes it
        back. So a page may draw `call-preview` deltas, and must drop them at `call-preview-end`.
        """
        call = {"toolCallId": self.call_ids[out], "toolCallName": out.part.name}
        preview = {"type": "CUSTOM", "name": "call-preview"}
        out.pattern = frame_pattern(None, preview | {"value": call | {"delta": HOLE}})
        return frame(None, preview | {"value": call | {"delta": ""}})

    def open_server_call(self, out: OutgoingPart, data: JSONObject) -> bytes:
        frames = self._end_text()
        message_id = self._unended[out] = self._add_message(out)
        out.pattern = _arguments_pattern(self.call_ids[out])
        return frames + self._start_call(out, out.part.name or out.part.kind, message_id, data)

    def server_progress(self, out: OutgoingPart, data: JSONObject) -> bytes:
        return _event(
            "CUSTOM", name="call-progress", value={"toolCallId": self.call_ids[out]} | data
        )

    def server_outcome(self, out: OutgoingPart, data: JSONObject) -> bytes:
        """A client takes a call with no result for one that it has to run."""
        frames, call_id = b"", self.call_ids[out]
        if self._unended.pop(out, None):
            stand_in = "" if out.text else dump_json(present(query=out.part.query))
            frames = _end_call(call_id, stand_in)
        result = {"toolCallId": call_id, "content": dump_json(data), "role": "tool"}
        message_id = self._add_message(out, "result")
        return frames + _event("TOOL_CALL_RESULT", messageId=message_id, **result)

    def step_changes(self, steps: Sequence[Step]) -> bytes:
        return b"".join(_event(kind, stepName=name) for kind, name in self._steps.to_reach(steps))

    def card(self, kind: str, key: str, data: JSONObject) -> bytes:
        return _activity(self.new_id(f"{kind} {key}"), kind, data)

    def part_card(self, kind: str, out: OutgoingPart, data: JSONObject) -> bytes:
        return self._end_text() + _activity(self._add_message(out), kind, data)

    def cited_pages(self, pages: list[JSONObject]) -> bytes:
        return self.card("citations", "", {"citations": pages})

    def erase(self) -> bytes:
        """A snapshot alone would not do: the client keeps reasoning and activities that it omits.

        So each message is first replaced by an empty activity, which a page does not draw and the
        client never sends back. Without the history, a snapshot would wipe the conversation, so
        those activities stay.
        """
        frames = [*map(self._end_message, list(self._unended)), self._end_previews()]
        frames += [_activity(message_id, _RETRACTED, {}) for message_id in self._messages]
        frames.append(self._history_snapshot)
        self._messages.clear()
        self._last_text = None
        self._erasures += 1
        return b"".join(frames)

    def ending(self, event: TurnEnded) -> bytes:
        calls = self.client_calls if self.turn.runs_calls else []
        # The APIs want a turn's calls in one message, when the history comes back to them.
        parent_id = self._unended[self._last_text] if self._last_text else self.new_id("calls")
        frames = [self._end_text(), self._end_previews()]
        frames += [self._trigger(out, parent_id) for out in calls]
        frames.append(self.step_changes(()))
        data = self.turn_data() | ending_data(event)
        fields: JSONObject = {"metadata": data, "usage": self._usage()}
        if event.status is TurnStatus.CANCELLED:
            fields["outcome"] = {"type": "cancelled"}
        elif actions := self.pending_actions:
            interrupts = [_interrupt(key, action) for key, action in actions.items()]
            fields["outcome"] = {"type": "interrupt", "interrupts": interrupts}
        else:
            pending = [self.call_ids[out] for out in calls]
            fields["outcome"] = present(type="success", pendingToolCallIds=pending or None)
            fields["result"] = data  # There is no outcome for an incomplete answer. This tells.
        return b"".join([*frames, _event("RUN_FINISHED", **self._run, **present(**fields))])

    def failure(self, error: ServerError) -> bytes:
        frames = self._end_text() + self._end_previews() + self.step_changes(())
        metadata = self.turn_data() | failure_data(error)
        fields = present(code=error.code or error.type, usage=self._usage(), metadata=metadata)
        return frames + _event("RUN_ERROR", message=metadata["error"]["message"], **fields)

    @cached_property
    def _history_snapshot(self) -> bytes:
        """The frame that restores the request's messages, if they are known and fit in one."""
        history = self._request.messages
        snapshot = _event("MESSAGES_SNAPSHOT", messages=history, metadata=_REMOVE_RETRACTED)
        return snapshot if history is not None and len(snapshot) <= _MAX_FRAME_SIZE else b""

    def _add_message(self, out: OutgoingPart, role: str = "part") -> str:
        """A part that is sent again needs a new id, since its old one now names an activity."""
        message_id = self.new_id(f"{role} {out.index} {self._erasures}")
        self._messages[message_id] = None
        return message_id

    def _end_text(self) -> bytes:
        last_text, self._last_text = self._last_text, None
        return self._end_message(last_text) if last_text else b""

    def _end_previews(self) -> bytes:
        ids = [call_id for out, call_id in self.call_ids.items() if out.kind is ToolCall]
        return b"".join(
            _event("CUSTOM", name="call-preview-end", value={"toolCallId": each}) for each in ids
        )

    def _end_message(self, out: OutgoingPart) -> bytes:
        if out in self.call_ids:
            return self.server_outcome(out, {})
        message_id = self._unended.pop(out)
        is_reasoning = out.kind is Reasoning
        kinds = ["REASONING_MESSAGE_END", "REASONING_END"] if is_reasoning else ["TEXT_MESSAGE_END"]
        return b"".join(_event(kind, messageId=message_id) for kind in kinds)

    def _start_call(self, out: OutgoingPart, name: str, parent_id: str, data: JSONObject) -> bytes:
        call = {"toolCallId": self.call_ids[out], "toolCallName": name}
        return _event(
            "TOOL_CALL_START", **call, parentMessageId=parent_id, **present(metadata=data)
        )

    def _trigger(self, out: OutgoingPart, parent_id: str) -> bytes:
        call = out.part
        arguments = out.text if call.freeform or out.text.strip() else "{}"
        data = present(namespace=call.namespace, freeform=call.freeform or None)
        start = self._start_call(out, call.name, parent_id, data)
        return start + _end_call(self.call_ids[out], arguments)

    def _usage(self) -> list[JSONObject] | None:
        turn, usage = self.turn, self.turn.usage
        if usage is None:
            return None
        # Here the total must be the sum, which some APIs' totals are not.
        total = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        counts = token_counts(replace(usage, total_tokens=total))
        provider = turn.source and turn.source.provider
        return [present(provider=provider, model=turn.model) | counts]


def _event(kind: str, /, **fields: object) -> bytes:
    return frame(None, {"type": kind, **fields})


def _activity(message_id: str, kind: str, content: JSONObject) -> bytes:
    return _event("ACTIVITY_SNAPSHOT", messageId=message_id, activityType=kind, content=content)


def _arguments_pattern(call_id: str) -> bytes:
    return frame_pattern(None, {"type": "TOOL_CALL_ARGS", "toolCallId": call_id, "delta": HOLE})


def _end_call(call_id: str, arguments: str) -> bytes:
    frames = delta_frames(_arguments_pattern(call_id), arguments)
    return frames + _event("TOOL_CALL_END", toolCallId=call_id)


def _interrupt(key: str, action: JSONObject) -> JSONObject:
    return {"id": key, "reason": action["kind"] or action["type"], "metadata": action}
