"""The two steps: a request, the policies that bound it, and the signals that rank within them."""
