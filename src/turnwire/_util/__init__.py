"""JSON and text helpers. They know nothing of turns."""
