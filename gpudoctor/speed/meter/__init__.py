"""One run of a cell, cut short inside a trial, and what the whole of it would cost."""
