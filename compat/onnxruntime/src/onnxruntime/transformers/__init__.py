"""Only what running a model needs. The optimiser and the converters are not here."""
