"""What data, model, loss and metrics must agree on. It needs no error, and so no known wording."""
