"""Frames of Gemini."""

from tests.helpers import frame, run
from turnwire.dialects import Gemini


def response(*parts, top=None, **candidate):
    candidate = {"content": {"role": "model", "parts": list(parts)}, "index": 0} | candidate
    return {"candidates": [candidate], "modelVersion": "m", "responseId": "r"} | (top or {})


def chunk(*parts, top=None, **candidate):
    return frame(None, response(*parts, top=top, **candidate))


def text(words, **beside):
    return {"text": words, **beside}


def call(name=None, signature=None, **fields):
    part = {"functionCall": ({"name": name} if name else {}) | fields}
    return part | ({"thoughtSignature": signature} if signature else {})


def piece(path, value):
    """One more value for the open call."""
    kinds = {str: "string", bool: "bool", type(None): "null"}
    key = kinds.get(type(value), "number") + "Value"
    return call(partialArgs=[{"jsonPath": path, key: value}], willContinue=True)


def finish(reason="STOP"):
    return chunk(text(""), finishReason=reason)


def usage(**counts):
    return frame(None, {"usageMetadata": {f"{key}TokenCount": n for key, n in counts.items()}})


def whole(*frames, reason="STOP", **options):
    return run(Gemini(), *frames, finish(reason), **options)[1]


def parts_of(turn):
    return turn.raw["candidates"][0]["content"]["parts"]


CODE = {"executableCode": {"language": "PYTHON", "code": "1/0"}, "thoughtSignature": "Qw=="}
CODE_RESULT = {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "Oops"}}
SEARCH = {"toolCall": {"toolType": "GOOGLE_SEARCH_WEB", "id": "s", "args": {"queries": ["q"]}}}
SEARCH_RESULT = {"toolResponse": {"id": "s", "response": {"n": 1}}, "thoughtSignature": "Ug=="}
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}, "thoughtSignature": "SQ=="}
EVERY_KIND = [
    text("Hm", thought=True),
    text("", thought=True, thoughtSignature="VA=="),
    text("Signed", thoughtSignature="Uw=="),
    text(" and not."),
    text("", thoughtSignature="RQ=="),
    CODE,
    CODE_RESULT,
    SEARCH,
    SEARCH_RESULT,
    IMAGE,
    text("", thoughtSignature="TA=="),
    call("f", "Rg==", args={"a": [1]}),
    call("g", id="c2", args={}),
]
"""Parts of which no two may be joined."""
