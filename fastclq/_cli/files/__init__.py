"""The command's files. Each format becomes a `Table`, and the tables together become views."""
