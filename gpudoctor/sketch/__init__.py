"""Read code that has yet to run, and work out its models and data without running it."""
