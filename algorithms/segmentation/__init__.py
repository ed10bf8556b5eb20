"""Ways to divide an image into regions."""
