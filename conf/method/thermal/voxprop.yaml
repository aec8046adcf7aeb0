# Fixed beforehand, on plates of the tuning seed.
voxprop:
  descriptors: [plate]
  model: correction

# Its ablations, and its learning curve.
no_coarse:
  like: voxprop
  settings: {estimate: willis, features: [estimate/maxwell, spectrum, geometry]}
no_spectrum: {like: voxprop, settings: {features: [estimate/maxwell, geometry]}}
voxprop_4: {like: voxprop, split: {size: 4}}
voxprop_13: {like: voxprop, split: {size: 13}}
voxprop_16: {like: voxprop, split: {size: 16}}
voxprop_19: {like: voxprop, split: {size: 19}}
voxprop_100: {like: voxprop, split: {size: 100}}
