"""What the window shows and what its tools do, without Qt."""
