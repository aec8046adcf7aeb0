voxprop:
  descriptors: [any_solid]
  model: shipped
