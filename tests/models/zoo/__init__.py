"""Real models and real inputs for the model tests and the benchmark, made on first need."""
