"""The finger alphabet: a book of signs, and lessons from it."""
