"""What is learned from events."""
