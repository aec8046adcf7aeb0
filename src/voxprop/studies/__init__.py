"""All that serves one paper or one model. Nothing else in voxprop imports this package."""
