"""The one gate for writes: work out the change, validate it, infer from it, commit it, and learn."""
