"""Iterators that drive a `Parser` from a source of bytes: `threads`, `asyncio` and `trio`.

Import the one that you need. Each exports `EventStream`.
"""
