"""The records, their plain text, and small helpers."""
