"""From a model to what the caller sees: results, their warnings, and their text."""
