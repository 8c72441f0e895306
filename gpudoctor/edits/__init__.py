"""Ready-made changes to data, losses and layers."""
