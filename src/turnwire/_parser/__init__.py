"""`Parser`, and what belongs to one connection. It knows no dialect."""
