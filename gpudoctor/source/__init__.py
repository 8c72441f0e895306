"""The cells that ran: their statements, the sites in them, and how values flow. It knows nothing of Keras."""
