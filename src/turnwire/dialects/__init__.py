"""The built-in dialects. To write another, see `turnwire.seam`."""

from .anthropic import Anthropic
from .niucore import NiuCore
from .nodexa import Nodexa
from .openai_chat import OpenAIChat
from .openai_responses import OpenAIResponses

__all__ = ["Anthropic", "NiuCore", "Nodexa", "OpenAIChat", "OpenAIResponses"]
