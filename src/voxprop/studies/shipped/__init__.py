"""The stiffness model that comes with voxprop."""
