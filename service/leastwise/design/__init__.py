"""From a formula to terms to a design matrix, and the encoding that a model remembers."""
