"""From events to bytes: `Writer`, and the rules that hold whichever dialect it writes."""
