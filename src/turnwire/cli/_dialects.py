"""The dialects by their names on the command line. Each is imported only when a run needs it."""

from .. import Dialect, dialects

CLASS_NAMES = {
    "niucore": "NiuCore",
    "nodexa": "Nodexa",
    "openai_responses": "OpenAIResponses",
    "openai_chat": "OpenAIChat",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
}
"""The dialects that can be read."""

TARGET_CLASS_NAMES = CLASS_NAMES | {"vercel_ui": "VercelUI", "ag_ui": "AGUI"}
"""The dialects that can be written."""


def load(name: str) -> Dialect:
    dialect: Dialect = getattr(dialects, TARGET_CLASS_NAMES[name])()
    return dialect
