"""One candidate: its content, its finish reason, and the fields that only `raw` shows."""

from typing import Any

from ...seam import Fields, JSONObject, KeptFields, TurnBuilder
from ._citations import Citations
from ._content import Content

_OWN_KEYS = frozenset(["content", "finishReason", "index"])
# In these, each chunk has only the new entries. Any other field is restated as a whole.
_CITING_KEYS = ("citationMetadata", "groundingMetadata")
_GROWING_KEYS = (*_CITING_KEYS, "logprobsResult")
_WITHOUT_CONTENT = {"content": None}


class Candidate:
    """Puts one candidate together from its entry in each chunk."""

    finish_reason: str | None = None
    """The last reason, unless content has followed it."""
    _role: str | None = None
    _has_come = False  # A blocked prompt has no candidate at all.
    # The last entry without its content, if reading it again would change nothing.
    _last_entry: JSONObject | None = None
    # Most answers need neither of these.
    _fields: KeptFields | None = None
    _citations: Citations | None = None

    def __init__(self, builder: TurnBuilder, index: int, content: Content) -> None:
        self._builder, self._index = builder, index
        self._content = content

    def only_new_part(self, candidates: Any) -> JSONObject | None:
        """The one part in a chunk's `candidates`, if nothing else in them needs to be read."""
        try:
            [entry] = candidates
            content = entry["content"]
            [part] = content["parts"]
        except (KeyError, TypeError, ValueError):
            return None
        if entry | _WITHOUT_CONTENT != self._last_entry or type(part) is not dict:
            return None
        if self._role is None and content.get("role"):
            return None
        return part

    def read(self, entry: Fields) -> None:
        """Read any entry."""
        raw, content = entry.raw, entry.object("content", vital=True)
        self._has_come = True
        if self._role is None and (role := content.string("role")):
            self._role = role
            self._builder.describe(role=role)
        has_grown = self._content.read(content.objects("parts", vital=True))
        if "finishReason" in raw and (reason := entry.identifier("finishReason")):
            self._builder.describe(finish_reason=reason)
            self.finish_reason = reason
        elif has_grown:
            self.finish_reason = None
        # After a reason each entry is read in full, since more content voids that reason.
        self._last_entry = None if self.finish_reason else raw | _WITHOUT_CONTENT
        if not _OWN_KEYS.issuperset(raw):
            self._keep_fields(entry)

    def finish(self) -> None:
        """Settle what had to wait for the ending."""
        self._content.finish()
        if self._citations is not None:
            self._citations.finish()

    def whole(self) -> JSONObject | None:
        """The candidate as a non-streamed answer has it."""
        if not self._has_come:
            return None
        content = {"role": self._role or "model", "parts": self._content.whole()}
        candidate: JSONObject = {"content": content, "index": self._index}
        if self.finish_reason is not None:
            candidate["finishReason"] = self.finish_reason
        if self._fields is not None:
            candidate |= self._fields.whole()
        if self._citations is not None and type(candidate.get("groundingMetadata")) is dict:
            grounding = self._citations.with_rewritten_supports(candidate["groundingMetadata"])
            candidate["groundingMetadata"] = grounding
        return candidate

    def _keep_fields(self, entry: Fields) -> None:
        kept = self._fields = self._fields or KeptFields(self._builder)
        for key, value in entry.raw.items():
            if key not in _GROWING_KEYS:
                if key not in _OWN_KEYS:
                    kept.revise(key, value)
            elif value:
                self._last_entry = None
                kept.extend(key, value)
                if key in _CITING_KEYS:
                    self._citations = self._citations or Citations(self._builder, self._content)
                    self._citations.read(key, entry.object(key))
