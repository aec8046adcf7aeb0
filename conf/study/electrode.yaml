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
    - methods: [ninden, voxprop]
    - {methods: [without_pore], targets: [d_pore, tau_pore, tpb_active]}
    - {methods: [without_ysz], targets: [d_ysz, tau_ysz, tpb_active]}
    - {methods: [without_ni], targets: [d_ni, tau_ni, tpb_active]}
    - {methods: [fractions], folds: 3}
    - {methods: [coarse, coarse_scaled, with_topology, no_coarse], folds: 1}
  train:
    - methods: [ninden, voxprop]
  rival: ninden # the paper's method, for `dvc metrics`
  report:
    - path: section.electrode.findings
    - path: section.electrode.overview
      options:
        methods:
          ninden: >-
            NINDEN, the paper's dense network. It reads nine persistence images: those of each phase's
            signed distance, in dimensions 0 to 2.
          without_pore: "`ninden` without the pores' three images."
          without_ysz: "`ninden` without YSZ's."
          without_ni: "`ninden` without Ni's."
          coarse: >-
            cheap estimates, with nothing learnt: grain diameters and a conduction solve at half the
            resolution, and the length of the voxel edges that touch all three phases.
          coarse_scaled: "`coarse` times one constant a quantity, the training part's median ratio."
          voxprop: >-
            a power law and gradient-boosted trees (CatBoost) on those estimates and on volume fractions,
            interface areas, chord lengths and erosions.
          with_topology: "`voxprop` with counts of the persistence diagrams' bars as well."
          no_coarse: "`voxprop` without anything at half the resolution."
          fractions: the same power law and trees on the three volume fractions.
    - path: section.electrode.evidence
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
    - path: section.electrode.training
      options: {method: ninden}
    - path: section.electrode.dataset
    - path: section.electrode.savings
      options: {method: ninden}
