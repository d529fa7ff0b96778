"""The built-in dialects. `VercelUI` and `AGUI` are for web pages, and can only be written.

To add another, see `turnwire.seam`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "AGUI",
    "Anthropic",
    "Gemini",
    "NiuCore",
    "Nodexa",
    "OpenAIChat",
    "OpenAIResponses",
    "VercelUI",
]

if TYPE_CHECKING:
    from .ag_ui import AGUI
    from .anthropic import Anthropic
    from .gemini import Gemini
    from .niucore import NiuCore
    from .nodexa import Nodexa
    from .openai_chat import OpenAIChat
    from .openai_responses import OpenAIResponses
    from .vercel_ui import VercelUI
else:
    _MODULES = {
        "AGUI": "ag_ui",
        "Anthropic": "anthropic",
        "Gemini": "gemini",
        "NiuCore": "niucore",
        "Nodexa": "nodexa",
        "OpenAIChat": "openai_chat",
        "OpenAIResponses": "openai_responses",
        "VercelUI": "vercel_ui",
    }

    def __getattr__(name: str) -> type:
        """Import a dialect when it is first named, so that nobody pays for the others."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
