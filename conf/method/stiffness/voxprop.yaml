voxprop:
  descriptors: [tensors]
  model: tensor
  settings: {}
  fit_on: full
  search: {trials: 16, target: full, dataset: rtp}

# Its ablations, and its learning curve.
no_coarse: {like: voxprop, settings: {parts: [spectrum, geometry]}}
no_spectrum: {like: voxprop, settings: {parts: [coarse, geometry]}}
no_geometry: {like: voxprop, settings: {parts: [coarse, spectrum]}}
no_symmetry: {like: voxprop, settings: {symmetry: false}}
with_tda: {like: voxprop, descriptors: [tensors, tda]}
tenth: {like: voxprop, train_share: 0.1}
quarter: {like: voxprop, train_share: 0.25}
half: {like: voxprop, train_share: 0.5}
