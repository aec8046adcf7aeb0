# Fixed beforehand, on electrodes of the tuning seed.
voxprop:
  descriptors: [morphology]
  model: ratio
  settings:
    estimates:
      tau_ni: coarse/ni/tau
      tau_ysz: coarse/ysz/tau
      tau_pore: coarse/pore/tau
      tpb: geometry/triple_edges/all
      tpb_active: geometry/triple_edges/connected

with_topology: {like: voxprop, descriptors: [morphology, diagrams]}
no_coarse: {like: voxprop, select: {parts: [fractions, geometry]}, settings: {estimates: null}}

fractions: {descriptors: [fractions], model: ratio, settings: {rsm: 1.0}}
