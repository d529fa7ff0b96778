"""The built-in dialects. To write another, see `turnwire.seam`."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Anthropic", "Gemini", "NiuCore", "Nodexa", "OpenAIChat", "OpenAIResponses"]

if TYPE_CHECKING:
    from .anthropic import Anthropic
    from .gemini import Gemini
    from .niucore import NiuCore
    from .nodexa import Nodexa
    from .openai_chat import OpenAIChat
    from .openai_responses import OpenAIResponses
else:
    _MODULES = ("anthropic", "gemini", "niucore", "nodexa", "openai_chat", "openai_responses")

    def __getattr__(name: str) -> type:
        """Import a dialect when it is first named, so that nobody pays for the others."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[__all__.index(name)]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
