"""The lane for a read that is exactly one frame, as most are on a live connection."""

from abc import ABC, abstractmethod

from ..._model._events import Event
from ..._util._json import scan_string
from ...sse._framer import as_bytes
from ._skeleton import Skeleton

_new = object.__new__


class Inlet(ABC):
    """The base of `Parser`. `feed` is one flat method, since a call would add a tenth to it."""

    __slots__ = ("_allowance", "_skeleton")

    _skeleton: Skeleton | None
    _allowance: int
    """The bytes that `feed` may take without `_read`. It is 0 in mid-frame, and within both size
    limits, so one comparison stands for three checks."""

    @abstractmethod
    def _read(self, data: bytes) -> list[Event]:
        """Take any read that `feed` does not."""

    def feed(self, data: bytes | bytearray | memoryview) -> list[Event]:
        """Read any piece of the decompressed body, and return the events that it completes."""
        if type(data) is not bytes:
            data = as_bytes(data)
        skeleton = self._skeleton
        if (
            skeleton is None
            or (allowance := self._allowance - len(data)) < 0
            or (rest := data.removeprefix(skeleton.head)) == data
        ):
            return self._read(data)
        try:
            # Where the text is the only hole and has no escape, string methods see that it fits in
            # half the time that the pattern takes.
            if not (
                skeleton.tail is not None
                and (encoded := rest.removesuffix(skeleton.tail)) != rest
                and (text := encoded.decode())
                and text.isprintable()
                and '"' not in text
                and "\\" not in text
            ):
                fullmatch = skeleton.fullmatch  # Quicker to call from a local.
                if (match := fullmatch(rest)) is None:
                    return self._read(data)
                if skeleton.after is None:
                    encoded = match[1]
                else:
                    before, encoded, after = match.groups()
                    if before != skeleton.before or after != skeleton.after:
                        return self._read(data)
                text = encoded.decode()
                if "\\" in text:
                    text = scan_string(text + '"', 0)[0]
                    encoded = text.encode()
        except UnicodeDecodeError:
            return self._read(data)
        skeleton.buffer += encoded
        skeleton.used = True
        self._allowance = allowance
        delta = _new(skeleton.delta_class)  # A third faster than calling the dataclass.
        delta.index = skeleton.index
        delta.text = text
        return [delta]
