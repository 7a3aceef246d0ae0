"""How people write names, numbers, dates and labels. Nothing here knows which format the cells came from."""
