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


def load(name: str) -> Dialect:
    dialect: Dialect = getattr(dialects, CLASS_NAMES[name])()
    return dialect
