electrode:
  title: Predicting eight measurements of a fuel cell electrode
  unit: µm for diameters, µm⁻² for boundaries
  seed: 0
  targets:
    d_ni: [d_ni]
    d_ysz: [d_ysz]
    d_pore: [d_pore]
    tau_ni: [tau_ni]
    tau_ysz: [tau_ysz]
    tau_pore: [tau_pore]
    tpb: [tpb]
    tpb_active: [tpb_active]
  scale: scale.electrode
  split:
    path: split.holdout
    options: {test: 0.2, validation: 0.15, repeats: 10, seed: 0}
  evaluate:
    - methods: [ninden, without_pore, without_ysz, without_ni, voxprop]
    - {methods: [fractions], folds: 3}
    - {methods: [with_topology, no_coarse], folds: 1}
  train:
    - methods: [ninden, voxprop]
  report:
    - path: section.electrode.overview
      options:
        methods:
          ninden: the paper's network, on nine persistence images.
          voxprop: >-
            a power law and CatBoost on cheap morphology, which is fractions, interface areas, chords,
            erosions, raw triple edges, and grains and a solve on a grid of half the resolution. It was
            fixed on the tuning electrodes.
          with_topology: "`voxprop` with counts of the diagrams' bars as well."
          no_coarse: "`voxprop` without the coarse grid."
          fractions: the same model on the three volume fractions.
    - path: section.electrode.cost
      options:
        methods:
          ninden: [diagrams]
          voxprop: [morphology]
          with_topology: [morphology, diagrams]
          fractions: [fractions]
    - path: section.electrode.five_metrics
      options: {methods: [ninden, voxprop]}
    - path: section.electrode.parity
      options: {methods: [ninden, voxprop, fractions]}
    - path: section.electrode.ablations
      options: {base: ninden, variants: [without_pore, without_ysz, without_ni]}
    - path: section.electrode.search
      options: {method: ninden}
    - path: section.electrode.dataset
    - path: section.electrode.savings
      options: {method: ninden}
