"""Delivering a content: choosing its form for a device and a network, making that form, and serving it."""
