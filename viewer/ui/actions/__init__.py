"""Everything that the user can ask for: id, title, menu, key and handler."""
