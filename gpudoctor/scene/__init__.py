"""Live objects joined to the places in the source that made them."""
