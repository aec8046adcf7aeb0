# Fixed beforehand, on electrodes of the tuning seed.
voxprop:
  descriptors: [morphology]
  model: ratio
  settings:
    estimates: &estimates
      tau_ni: coarse/ni/tau
      tau_ysz: coarse/ysz/tau
      tau_pore: coarse/pore/tau
      tpb: geometry/triple_edges/all
      tpb_active: geometry/triple_edges/connected

with_topology: {like: voxprop, descriptors: [morphology, diagrams]}
no_coarse: {like: voxprop, select: {parts: [fractions, geometry]}, settings: {estimates: null}}

# The estimates that it corrects: times one fitted constant each, and with nothing learnt.
coarse_scaled:
  descriptors: [morphology]
  model: multiple
  settings:
    estimates:
      <<: *estimates
      d_ni: coarse/ni/diameter5
      d_ysz: coarse/ysz/diameter5
      d_pore: coarse/pore/diameter3
coarse: {like: coarse_scaled, settings: {fitted: false}}

fractions: {descriptors: [fractions], model: ratio, settings: {rsm: 1.0}}
