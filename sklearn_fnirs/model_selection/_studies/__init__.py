"""The studies that users call, one to a file."""
