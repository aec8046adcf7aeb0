# It reads only the diagrams; `morphology` marks the limits of a saved model's use.
ninden:
  descriptors: [diagrams, morphology]
  model: ninden
  search:
    trials: 75
    random_trials: 50
    target: tpb_active
    metric: validation_loss # the MSE on the paper's scale
    folds: 1
    protocol:
      path: search.two_phase
      options: {once: [c, sigma, power], later: [activation, t_mult], refined: 5}

# The paper's ablations.
without_pore: {like: ninden, descriptors: [diagrams], select: {parts: [ni, ysz]}}
without_ysz: {like: ninden, descriptors: [diagrams], select: {parts: [ni, pore]}}
without_ni: {like: ninden, descriptors: [diagrams], select: {parts: [ysz, pore]}}
