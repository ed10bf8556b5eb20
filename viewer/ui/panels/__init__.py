"""What stands beside and below the panes."""
