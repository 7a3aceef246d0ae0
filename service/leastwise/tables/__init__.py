"""Tables: a reader turns each source into typed cells, and `Table` decides what the cells mean."""
