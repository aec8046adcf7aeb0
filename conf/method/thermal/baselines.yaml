mean:
  descriptors: []
  model: mean

# Estimates as they are.
maxwell: {descriptors: [plate], model: formula}
willis: {like: maxwell, settings: {estimate: willis}}
coarse: {like: maxwell, settings: {estimate: coarse}}

# The coarse solve times one fitted constant.
coarse_scaled: {descriptors: [plate], model: multiple, settings: {estimates: {K22: estimate/coarse}}}
coarse_scaled_4: {like: coarse_scaled, split: {size: 4}}

# The learning curve.
mean_4: {like: mean, split: {size: 4}}
mean_13: {like: mean, split: {size: 13}}
mean_16: {like: mean, split: {size: 16}}
mean_19: {like: mean, split: {size: 19}}
mean_100: {like: mean, split: {size: 100}}
