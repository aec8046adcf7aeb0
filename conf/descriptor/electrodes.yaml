diagrams:
  path: descriptor.diagrams
  options: &phases {labels: {ni: 1, ysz: 2, pore: 0}}

morphology:
  path: descriptor.morphology
  options: *phases

fractions:
  path: descriptor.electrode_fractions
  options: *phases
