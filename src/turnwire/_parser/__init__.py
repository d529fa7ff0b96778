"""`Parser`, and all that lies between bytes and a dialect's reader. It knows no dialect.

A `Connection` turns one body into messages. A `Reading` gives messages to a reader and its builder.
Neither knows that a turn can take several attempts: that is the job of `_attempts`, above them.
"""
