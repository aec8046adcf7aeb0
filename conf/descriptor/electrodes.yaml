diagrams:
  path: voxprop.descriptors.diagrams:compute
  options: &phases {labels: {ni: 1, ysz: 2, pore: 0}}

morphology:
  path: voxprop.descriptors.morphology:compute
  options: *phases

fractions:
  path: voxprop.descriptors.morphology:fractions
  options: *phases
