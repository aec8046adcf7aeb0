# The model behind `voxprop predict`. `make ship` copies it into the package.
shipped:
  title: Stiffness of one solid with true voids
  unit: E of the solid
  seed: 0
  targets:
    full: [C11, C12, C13, C14, C15, C16, C22, C23, C24, C25, C26, C33, C34, C35, C36, C44, C45, C46, C55, C56, C66]
  split: # the validation part calibrates the intervals, of the final model too
    path: split.holdout
    options: {test: 0.2, validation: 0.2, repeats: 1, seed: 0}
  evaluate:
    - methods: [voxprop]
  train:
    - methods: [voxprop]
  report:
    - path: section.shipped.card
