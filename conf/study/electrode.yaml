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
  scale: voxprop.studies.electrode.scaling:Scale
  split:
    path: voxprop.evaluation.splits:holdout
    options: {test: 0.2, validation: 0.15, repeats: 10, seed: 0}
  evaluate:
    - methods: [ninden, without_pore, without_ysz, without_ni, voxprop]
    - {methods: [fractions], folds: 3}
    - {methods: [with_topology, no_coarse], folds: 1}
  train:
    - methods: [ninden, voxprop]
  report:
    - path: voxprop.studies.electrode.scores:overview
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
    - path: voxprop.studies.electrode.sections:cost
      options:
        methods:
          ninden: [diagrams]
          voxprop: [morphology]
          with_topology: [morphology, diagrams]
          fractions: [fractions]
    - path: voxprop.studies.electrode.scores:five_metrics
      options: {methods: [ninden, voxprop]}
    - path: voxprop.studies.electrode.scores:parity
      options: {methods: [ninden, voxprop, fractions]}
    - path: voxprop.studies.electrode.scores:ablations
      options: {base: ninden, variants: [without_pore, without_ysz, without_ni]}
    - path: voxprop.studies.electrode.sections:search
      options: {method: ninden}
    - path: voxprop.studies.electrode.sections:dataset
    - path: voxprop.studies.electrode.sections:savings
      options: {method: ninden}
