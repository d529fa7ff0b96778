"""The values that users meet: events, parts, actions, usage, errors and limits."""
