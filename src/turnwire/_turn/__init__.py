"""The state machine, and the `Turn` that shows it. It knows no wire and no vendor."""
