"""What the left mouse button does. Tools work in patient coordinates and know no Qt."""
