"""What causes of different families use."""
