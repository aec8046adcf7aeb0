"""The elastic cell of a 2D image, which lies in the plane of x and z."""
