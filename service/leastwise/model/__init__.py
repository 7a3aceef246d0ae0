"""From rows to a fitted model, and what follows from a model."""
