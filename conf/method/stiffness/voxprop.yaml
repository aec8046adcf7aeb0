voxprop:
  descriptors: [tensors]
  model: tensor
  settings: {}
  fit_on: full
  search: {trials: 16, target: full, dataset: rtp}

# Its finer solve with nothing learnt, and times one fitted constant.
coarse: {descriptors: [tensors], model: tensor_estimate, settings: {}, fit_on: full}
coarse_scaled: {like: coarse, settings: {scaled: true}}

# Its ablations, and its learning curve.
no_coarse: {like: voxprop, settings: {parts: [spectrum, geometry]}}
no_fine: {like: voxprop, settings: {parts: [coarse, spectrum, geometry]}}
no_spectrum: {like: voxprop, settings: {parts: [coarse, fine, geometry]}}
no_geometry: {like: voxprop, settings: {parts: [coarse, fine, spectrum]}}
no_symmetry: {like: voxprop, settings: {symmetry: false}}
with_tda: {like: voxprop, descriptors: [tensors, tda]}
tenth: {like: voxprop, train_share: 0.1}
quarter: {like: voxprop, train_share: 0.25}
half: {like: voxprop, train_share: 0.5}
