"""What the engine does besides recommending, one job a file."""
