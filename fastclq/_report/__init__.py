"""A result for people to read: sentences, text, HTML and pictures."""
