"""What a user would run instead of Leastwise. Each returns its answer under the field names of our API."""
