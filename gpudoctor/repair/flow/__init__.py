"""What each statement reads, binds and changes, through views, aliases and the user's helpers. Nothing is run."""
