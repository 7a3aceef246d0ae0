"""What each stage of a request costs. These are estimates for admission: see `budget.py`."""

FLOAT_BYTES = 8

# Reading

# Fitting and predicting
