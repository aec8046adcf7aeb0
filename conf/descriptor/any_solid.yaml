# `tensors`, for the solid that the labeller of the dataset `mixed` draws for each structure.
any_solid:
  path: descriptor.any_solid
  options: {nu: "${dataset.mixed.labeller.options.nu}", blocks: layered}
