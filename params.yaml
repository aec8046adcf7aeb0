format: 3
seal:
  profile: quick
  conf: sha256:e30336cd685d21b4
  settings: sha256:cb61b72567e83d8f
  overridden: 0b588a=d548 9f4dd5=ba82 9da9dc=45ea 74f506=4830 4ef868=6a82 2a376c=fe8f
    2fe0f2=b477 d5c4d4=00cd e49ee7=efa4 3ae4fb=6154 27a84f=d459 acec9b=e72d 454ff1=756f
    abb75a=756f df62e6=71b9 d8a6bf=27f8 fb2b30=27f8 ef29e6=6b2c ea3d14=ea7e 63bc9c=8477
    5e7647=30b8 19b028=f535 e9644a=ec5f 99a61e=80fb 2536d5=d42d 7c4db1=78df f0382b=6b2c
    64e8be=45ea a6d242=78df 6d9916=1a5e 27d9d2=3dcd dca74a=78df 8a1a79=6b2c 23ae9c=45ea
    47903b=45ea 93fe81=dc50 18c6c9=ec5f ff0fd9=19bb 2b5f84=1d87 ca24fa=28ec 9e7403=d16e
    cad222=263a 1d0389=0f79 47a5e6=0f79 1b7380=29fd 5fc964=29fd 39064e=29fd b35fd3=29fd
    8fe17c=29fd 43453b=d9c2 5cb76e=29fd 5c1a55=9639 fa0893=c98e e3b968=c98e 884fe3=6be1
    d5e1b5=c98e 7c460a=c98e 793b4b=2169 a1f120=8f35 19e76c=f535 515cb2=dc50 129dee=263a
    15b4da=5f68 84e9e7=870a 6ac9ac=bcf8 bae89f=2a1b c09849=d350 247e55=c98e 965b19=4d0e
    46dd60=9639 4e2ede=49f3 eae0fa=1586 9eea74=1862 6a9689=b9e6 52c325=f5d2 266b96=1586
    d1bc32=690d 0cf0df=2169 8ccc39=6ce2 347a2a=2169 6642cd=2a1b a0ddc9=d350 9c0d8c=8f35
    9ebb0c=8f35 0d71f4=6be1 9ee941=fe8f 8097d6=1586 475368=20aa c2f963=1586 538d94=4624
    a6d56b=ec5f 57bf43=6be1 3d427d=0cab b6758b=1586 7f424c=6bad becd9d=2a1b 4a3044=4c0d
    646731=4c0d 3bbbe9=4c0d b4a385=adc7 bc7ffa=4c0d 3e6382=4c0d a668b6=0cab b31f59=4c0d
    a52652=6bad 86621e=0cab 528b4f=cf3f 9cd3e1=d350 9b1e95=1d87 dd1dc0=b162 306890=1d87
    df661a=d350 270a83=2ec0 022782=0cab bdd17f=fbc2 e5c0fa=9e6b f353ce=c22b d8b56d=870a
    b25c62=6bad 71074b=e0de a37c53=7363 4bcf8b=33fe b7f9fe=d5a0 ead663=d3c0 268b55=0f79
    98ac32=6ce2 0624e5=a995 ab94fd=94bb d1cd3e=ed4c d46ed0=210e 527ee2=5765 cf1373=9f11
    d6b7a9=cf56 3214d0=c900
uses:
  datasets:
    stiffness/rtp:
      name: rtp
      source: generator
      materials: materials
      samples: sha256:4c91f891
      descriptors: sha256:6c5e4e16
    electrode/electrodes:
      name: electrodes
      source: generator
      materials: materials
      samples: sha256:245bf04b
      descriptors: sha256:fa1ffbad
    thermal/plates:
      name: plates
      source: generator
      materials: materials
      samples: sha256:80ccdf35
      descriptors: sha256:945cd6ee
  models:
    stiffness: sha256:0c7665aa
    electrode: sha256:b6c914ae
    thermal: sha256:bea5ed25
run:
  studies:
  - stiffness
  - electrode
  - thermal
  datasets:
  - stiffness/rtp
  - electrode/electrodes
  - thermal/plates
stores:
  mlflow: null
  optuna: null
study:
  stiffness:
    title: Predicting the stiffness tensor of porous structures
    unit: GPa
    seed: 0
    targets:
      uniaxial:
      - C11
      - C22
      - C33
      poisson:
      - C12
      - C13
      - C23
      shear:
      - C44
      - C55
      - C66
      offdiagonal:
      - C14
      - C15
      - C16
      - C24
      - C25
      - C26
      - C34
      - C35
      - C36
      - C45
      - C46
      - C56
      full:
      - C11
      - C12
      - C13
      - C14
      - C15
      - C16
      - C22
      - C23
      - C24
      - C25
      - C26
      - C33
      - C34
      - C35
      - C36
      - C44
      - C45
      - C46
      - C55
      - C56
      - C66
    split:
      path: split.cross_validation
      options:
        folds: 5
        validation: 0.16
        seed: 0
    evaluate:
    - methods:
      - mean
      - porosity
      - tpc
      - fabric
      - tda_undirected
      - tda
      - coarse
      - coarse_scaled
      - voxprop
    - methods:
      - tda_ridge
      - no_coarse
      - no_spectrum
      - no_symmetry
      targets:
      - offdiagonal
      - full
      folds: 1
    train:
    - methods:
      - tda
      datasets:
      - rtp
      targets:
      - full
    - methods:
      - voxprop
      targets:
      - full
    rival: tda
    scan: null
    report:
    - path: section.stiffness.verdicts
      options:
        methods:
          mean: The mean of the training structures, whatever the structure.
          porosity: CatBoost, which is gradient-boosted trees, on the solid fraction
            of slabs across seven directions.
          tpc: CatBoost on the two-point correlation along those directions.
          fabric: CatBoost on the fabric, which is how squarely the surface faces
            each direction, in the same slabs.
          tda: 'The paper''s method: CatBoost on the solid fraction and on topological
            data analysis. For each of the seven directions it has persistence images
            and an Euler characteristic profile of filtrations along it.'
          tda_undirected: CatBoost on the solid fraction and the same summaries of
            the distance to the surface, which has no direction.
          densenet121: The paper's convolutional network (CNN), DenseNet-121 on the
            voxels, with the authors' protocol. Its training volumes are flipped at
            random, and keep their targets.
          cnn: A small CNN on averaged voxels, whose flips change the signs of the
            couplings as a mirror does.
          cnn_unsigned: '`cnn` with the authors'' flips.'
          cnn_authors: '`cnn` with the authors'' whole protocol: their flips and shifts,
            unscaled targets and a network a target group.'
          coarse: A short solve at half the resolution, on 40³ blocks at most, with
            nothing fitted to these structures.
          coarse_scaled: '`coarse` times one constant, the training structures'' median
            ratio of the true tensor''s norm to its.'
          voxprop: 'Ours: `coarse`, corrected by small networks that also read any
            coarser solve, the power spectrum and the geometry.'
          no_coarse: '`voxprop` without either solve.'
          with_tda: '`voxprop` with the descriptor of `tda` as well.'
        datasets:
          rtp: 'Random trigonometric phase: thresholded sums of waves, elongated along
            z.'
          td: 'Topologically diverse: Voronoi, zeolite-like, diamond and cubic struts,
            and spline fields.'
          attd: The td structures, elongated along z.
    - path: section.tables
      options:
        metric: r2
        title: R² averaged over components
        omit:
        - tda_ridge
        also:
        - coarse_scaled
        paper: published.stiffness
    - path: section.tables
      options:
        metric: mae
        title: Mean absolute error in GPa
        inline: false
        omit:
        - tda_ridge
        also:
        - coarse_scaled
        paper: published.stiffness
    - path: section.stiffness.protocol
    - path: section.signed_ranks
      options:
        paper: published.stiffness
        methods:
        - tda
        - cnn
        - voxprop
        - with_tda
        against:
          tda:
          - porosity
          - tpc
          - fabric
          - densenet121
          - tda_undirected
          cnn:
          - tda
          - cnn_unsigned
          voxprop:
          - tda
          - cnn
          - coarse
          - coarse_scaled
          with_tda:
          - voxprop
    - path: section.parity
      options:
        methods:
        - tpc
        - fabric
        - cnn
        - tda
        - coarse
        - voxprop
    - path: section.variants
      options:
        title: What `tda` needs
        text: CatBoost has the tuned settings of `tda` in each variant.
        base: tda
        variants:
          tda_persistence: persistence only
          tda_euler: Euler profile only
          tda_three: the three axes, without the four diagonals
          tda_ridge: ridge regression in place of CatBoost
    - path: section.stiffness.networks
      options:
        methods:
        - densenet121
        - cnn
        - cnn_authors
    - path: section.variants
      options:
        title: The CNN's augmentation
        text: A flip changes the sign of eight couplings. With each axis flipped at
          a probability of 0.3 and the targets left alone, a coupling has the wrong
          sign in 42% of the training volumes.
        base: cnn
        variants:
          cnn_unsigned: the authors' flips
          cnn_authors: the authors' whole protocol
    - path: section.variants
      options:
        title: Sensitivity of CatBoost
        text: The paper's table S9. *Rows in italics are its own*, over five folds
          and from CatBoost's defaults.
        base: tda
        paper: published.stiffness
        variants:
          tda_seed2: partition seed 2
          tda_seed3: partition seed 3
          tda_slow: learning rate 0.03
          tda_fast: learning rate 0.1
          tda_longer: at most 2,000 trees
          tda_depth4: depth 4
          tda_depth8: depth 8
    - path: section.variants
      options:
        title: Sensitivity of the CNN
        text: The paper's section S9 finds *0.963 to 0.987* on the diagonal groups,
          *-0.154 to 0.003* on the couplings and *0.131 to 0.343* on the full tensor.
          A fit on the CPU repeats exactly, so a repeat here has other initial weights.
          A seed changes the partition too.
        base: cnn_authors
        variants:
          cnn_repeat2: second training
          cnn_repeat3: third training
          cnn_seed2: seed 2
          cnn_seed3: seed 3
          cnn_slow: a third of the learning rate
          cnn_fast: three times the learning rate
    - path: section.stiffness.scan
    - path: section.stiffness.ablations
      options:
        base: voxprop
        topology: with_tda
        variants:
          coarse: its finer solve alone, with nothing learnt
          coarse_scaled: that solve times one fitted constant
          no_fine: without the finer solve
          no_coarse: without either solve
          no_spectrum: without the spectral moments
          no_geometry: without sections, surface and Euler number
          no_symmetry: without the cube's symmetry
          with_tda: with the `tda` descriptor as well
    - path: section.stiffness.learning_curve
      options:
        methods:
        - tenth
        - quarter
        - half
        - voxprop
        level:
        - coarse
        - coarse_scaled
    - path: section.stiffness.error_and_cost
      options:
        methods:
        - porosity
        - tpc
        - fabric
        - densenet121
        - cnn
        - tda_undirected
        - tda
        - coarse
        - voxprop
        steps:
        - 2
        - 4
        - 8
        count: 8
    - path: section.stiffness.shipped
    - path: section.stiffness.populations
    - path: section.stiffness.couplings
      options:
        variants:
          tda_half: With half of the training structures
          tda_unscreened: With all features, of which each split tries a tenth
    - path: section.stiffness.distributions
    - path: section.stiffness.structures
    - path: section.searches
    - path: section.stiffness.cost
      options:
        count: 6
  electrode:
    title: Predicting eight measurements of a fuel cell electrode
    unit: µm for diameters, µm⁻² for boundaries
    seed: 0
    targets:
      d_ni:
      - d_ni
      d_ysz:
      - d_ysz
      d_pore:
      - d_pore
      tau_ni:
      - tau_ni
      tau_ysz:
      - tau_ysz
      tau_pore:
      - tau_pore
      tpb:
      - tpb
      tpb_active:
      - tpb_active
    scale: scale.electrode
    split:
      path: split.holdout
      options:
        test: 0.2
        validation: 0.15
        repeats: 3
        seed: 0
    evaluate:
    - methods:
      - ninden
    - methods:
      - without_pore
      - without_ysz
      - without_ni
      targets:
      - tau_ni
      - tpb_active
    - methods:
      - voxprop
      - fractions
      - coarse
      - coarse_scaled
      folds: 1
    train:
    - methods:
      - voxprop
    rival: ninden
    report:
    - path: section.electrode.findings
    - path: section.electrode.overview
      options:
        methods:
          ninden: 'NINDEN, the paper''s dense network. It reads nine persistence images:
            those of each phase''s signed distance, in dimensions 0 to 2.'
          without_pore: '`ninden` without the pores'' three images.'
          without_ysz: '`ninden` without YSZ''s.'
          without_ni: '`ninden` without Ni''s.'
          coarse: 'cheap estimates, with nothing learnt: grain diameters and a conduction
            solve at half the resolution, and the length of the voxel edges that touch
            all three phases.'
          coarse_scaled: '`coarse` times one constant a quantity, the training part''s
            median ratio.'
          voxprop: a power law and gradient-boosted trees (CatBoost) on those estimates
            and on volume fractions, interface areas, chord lengths and erosions.
          with_topology: '`voxprop` with counts of the persistence diagrams'' bars
            as well.'
          no_coarse: '`voxprop` without anything at half the resolution.'
          fractions: the same power law and trees on the three volume fractions.
    - path: section.electrode.evidence
    - path: section.electrode.cost
      options:
        methods:
          ninden:
          - diagrams
          voxprop:
          - morphology
          with_topology:
          - morphology
          - diagrams
          fractions:
          - fractions
    - path: section.electrode.five_metrics
      options:
        methods:
        - ninden
        - voxprop
    - path: section.electrode.parity
      options:
        methods:
        - ninden
        - voxprop
        - fractions
    - path: section.electrode.ablations
      options:
        base: ninden
        variants:
        - without_pore
        - without_ysz
        - without_ni
    - path: section.electrode.search
      options:
        method: ninden
    - path: section.electrode.training
      options:
        method: ninden
    - path: section.electrode.dataset
    - path: section.electrode.savings
      options:
        method: ninden
  thermal:
    title: Predicting the thermal conductivity of porous plates from tens of samples
    unit: W/(m K)
    seed: 0
    targets:
      K22:
      - K22
    split:
      path: split.repeated_draws
      options:
        size: 35
        draws: 5
        test: 0.5
        validation: 0.0
        seed: 0
    evaluate:
    - methods:
      - mean
      - code2vect
      - catboost
      - voxprop
      - coarse_scaled
    - methods:
      - maxwell
      - coarse
      folds: 1
    - methods:
      - mean_4
      - code2vect_4
      - voxprop_4
      - mean_13
      - code2vect_13
      - voxprop_13
    train:
    - methods:
      - voxprop
    rival: code2vect
    report:
    - path: section.thermal.findings
      options:
        datasets:
          plates_even: porosity 0.5, in equal pores that are almost evenly spread
          plates: porosity 0.5, in pores of random sizes, shapes and places
          plates_varied: porosity 0.2 to 0.5, in stretched pores, which the paper
            does not have
    - path: section.thermal.errors
      options:
        title: Pores of many sizes and shapes (the paper's section 3.3)
        datasets:
        - plates
        - plates_varied
        methods:
          mean: the mean of the training plates, whatever the plate.
          maxwell: Maxwell's formula k (1 − φ) / (1 + φ), for the solid's k and the
            porosity φ.
          code2vect: the paper's method. It reduces the plate's persistence image
            to three principal components, maps them to a plane in which distances
            follow K22, and interpolates between training plates.
          catboost: gradient-boosted trees on the same three components.
          coarse: a solve on block averages of the plate, with nothing learnt.
          coarse_scaled: '`coarse` times one constant, the training plates'' median
            ratio of K22 to it.'
          voxprop: '`coarse`, corrected by ridge regression on the plate''s power
            spectrum and geometry.'
    - path: section.thermal.errors
      options:
        title: Almost evenly spread pores (the paper's section 3.2)
        datasets:
        - plates_even
        methods:
          mean_4: '`mean` of four plates.'
          maxwell: Maxwell's formula k (1 − φ) / (1 + φ), for the solid's k and the
            porosity φ.
          code2vect_even: '`code2vect`, tuned for and trained on four plates.'
          catboost_4: '`catboost` from four plates.'
          coarse: a solve on block averages of the plate, with nothing learnt.
          coarse_scaled_4: '`coarse_scaled` from four plates.'
          voxprop_4: '`voxprop` from four plates.'
    - path: section.thermal.learning_curves
      options:
        apart:
        - coarse_scaled
        - voxprop
    - path: section.thermal.evidence
    - path: section.thermal.ablations
      options:
        methods:
          code2vect_plain: '`code2vect` untuned: degree 2, no penalty, four neighbours.'
          willis: the Willis estimate, a closed form in the porosity and the power
            spectrum, with nothing learnt.
          no_coarse: '`voxprop` with `willis` in place of the coarse solve.'
          no_spectrum: '`voxprop` without the spectrum.'
    - path: section.thermal.plates
    - path: section.thermal.topology
      options:
        methods:
        - code2vect
        - code2vect_even
    - path: section.thermal.refinement
    - path: section.thermal.speed
    - path: section.searches
    - path: section.cost
  shipped:
    title: Stiffness of one solid with true voids
    unit: E of the solid
    seed: 0
    targets:
      full:
      - C11
      - C12
      - C13
      - C14
      - C15
      - C16
      - C22
      - C23
      - C24
      - C25
      - C26
      - C33
      - C34
      - C35
      - C36
      - C44
      - C45
      - C46
      - C55
      - C56
      - C66
    split:
      path: split.holdout
      options:
        test: 0.2
        validation: 0.2
        repeats: 1
        seed: 0
    evaluate:
    - methods:
      - voxprop
    train:
    - methods:
      - voxprop
    report:
    - path: section.shipped.card
dataset:
  rtp:
    generator:
      path: generator.rtp
      options:
        size: 40
    samples: 300
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials:
      '0':
        E: 0.815
        nu: 0.39
      '1':
        E: 81.5
        nu: 0.39
    labeller:
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
  td:
    generator:
      path: generator.td
      options:
        size: 80
    samples: 2376
    seed: 0
    tuning_samples: 304
    tuning_seed: 18
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
        tol: 0.01
  attd:
    generator:
      path: generator.attd
      options:
        size: 80
    samples: 2375
    seed: 0
    tuning_samples: 304
    tuning_seed: 18
    materials:
      '0':
        E: 0.7
        nu: 0.33
      '1':
        E: 70.0
        nu: 0.33
    labeller:
      path: property.stiffness
      materials: true
      options:
        boundary: periodic
        tol: 0.01
  electrodes:
    generator:
      path: generator.electrodes
      options:
        size: 40
    samples: 250
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials: {}
    labeller:
      path: property.electrode
      options:
        ni: 1
        ysz: 2
        pore: 0
        raw_grains: true
        surface: stepped
        tol: 0.01
  plates:
    generator:
      path: generator.plates
      options:
        size: 512
    samples: 140
    seed: 0
    tuning_samples: 0
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
  plates_varied:
    generator:
      path: generator.plates_varied
      options:
        size: 1024
    samples: 400
    seed: 0
    tuning_samples: 80
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
  plates_even:
    generator:
      path: generator.plates_even
      options:
        size: 1024
    samples: 120
    seed: 0
    tuning_samples: 40
    tuning_seed: 1
    materials:
      '1':
        k: 237.0
    labeller:
      path: property.conductivity
      materials: true
      options:
        boundary: uniform
        surface: stepped
  mixed:
    generator:
      path: generator.mixed
    parts:
      known:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - rtp
        - diamond
        - cubic
        - spline
        sizes:
        - 48
        - 56
        - 60
        - 64
        - 64
        - 72
        - 80
        - 80
        - 80
        - 100
        samples: 350
        seed: 2
      known_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 48
        - 56
        - 60
        - 64
        - 64
        - 72
        - 80
        - 80
        - 80
        - 100
        samples: 420
        seed: 6
      small:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - rtp
        - diamond
        - cubic
        - spline
        sizes:
        - 16
        - 20
        - 24
        - 24
        - 28
        - 30
        - 32
        - 32
        - 36
        - 40
        - 45
        samples: 1400
        seed: 12
      small_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 16
        - 20
        - 24
        - 24
        - 28
        - 30
        - 32
        - 32
        - 36
        - 40
        - 45
        samples: 1400
        seed: 13
      smallest:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - diamond
        - cubic
        - spline
        - cracked
        - boxes
        - creased
        - ellipsoids
        - sheets
        - foam
        sizes:
        - 16
        - 18
        - 20
        - 24
        - 24
        - 27
        samples: 4704
        seed: 17
      any_size:
        role: scored
        families:
        - rtp
        - voronoi
        - zeolite
        - rtp
        - diamond
        - cubic
        - spline
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 210
        seed: 14
      any_size_grains:
        role: scored
        families:
        - cracked
        - boxes
        - creased
        - ellipsoids
        - cracked
        - sheets
        - foam
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 210
        seed: 15
      lattices:
        role: scored
        families:
        - struts
        - necked
        - surfaces
        - struts
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 400
        seed: 18
      small_lattices:
        role: scored
        families:
        - struts
        - necked
        - surfaces
        - struts
        sizes:
        - 20
        - 24
        - 28
        - 30
        - 32
        - 36
        - 40
        - 45
        samples: 800
        seed: 19
      fresh:
        role: fresh
        families:
        - rtp
        - voronoi
        - zeolite
        - diamond
        - cubic
        - spline
        - cracked
        - boxes
        - creased
        - ellipsoids
        - sheets
        - foam
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 600
        seed: 24
      fresh_lattices:
        role: fresh
        families:
        - struts
        - necked
        - surfaces
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 150
        seed: 25
      unseen:
        role: unseen
        families:
        - tpms
        - spheres
        sizes:
        - 24
        - 32
        - 40
        - 48
        - 56
        - 64
        - 80
        - 80
        - 100
        samples: 60
        seed: 16
    labeller:
      path: labeller.any_solid
      options:
        nu:
        - 0.1
        - 0.45
        boundary: periodic
        tol: 0.01
descriptor:
  porosity:
    path: descriptor.porosity
    options: {}
  tpc:
    path: descriptor.tpc
    options: {}
  fabric:
    path: descriptor.fabric
    options: {}
  tda:
    path: descriptor.tda
    options: {}
  tda_undirected:
    path: descriptor.tda_undirected
    options: {}
  solid_fraction:
    path: descriptor.solid_fraction
    options: {}
  tensors:
    path: descriptor.tensors
    materials: true
    options:
      blocks: layered
      least_edge: 2
  voxels:
    path: descriptor.voxels
  diagrams:
    path: descriptor.diagrams
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  morphology:
    path: descriptor.morphology
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  fractions:
    path: descriptor.electrode_fractions
    options:
      labels:
        ni: 1
        ysz: 2
        pore: 0
  plate:
    path: descriptor.plate
    materials: true
    options:
      cells: 128
  alpha:
    path: descriptor.alpha
    options:
      cells: 64
  any_solid:
    path: descriptor.any_solid
    options:
      nu:
      - 0.1
      - 0.45
      blocks: layered
model:
  mean:
    path: model.mean
  catboost:
    path: model.catboost
    settings:
      max_features: null
      iterations: 200
      early_stopping_rounds: 25
      border_count: 15
      rsm: 0.03
      sampling_frequency: PerTreeLevel
      depth:
        default: 3
        low: 2
        high: 4
      learning_rate:
        default: 0.1
        low: 0.06
        high: 0.3
        log: true
      l2_leaf_reg:
        default: 3.0
        low: 0.3
        high: 300.0
        log: true
  ridge:
    path: model.ridge
  densenet:
    path: model.cnn
    settings:
      blocks:
      - 1
      - 2
      growth: 16
      bottleneck: 1
      stem: 16
      kernel: 4
      reduce: 2
      epochs: 24
      patience: 24
      batch: 8
      learning_rate: 0.01
      anneal: true
  densenet121:
    path: model.cnn
    settings:
      blocks:
      - 6
      - 12
      - 24
      - 16
      growth: 32
      bottleneck: 4
      stem: 64
      kernel: 7
      stride:
      - 2
      - 2
      - 2
      reduce: 1
      epochs: 200
      patience: 10
      batch: 24
      learning_rate: 0.001
      flip: 0.3
      signs: false
      shift:
      - 0.15
      - 0.15
      - 0.0
      standardise: false
      loss: sum
      bfloat16: true
      checkpoint: true
  tensor:
    path: model.tensor
    settings:
      members: 1
      steps: 600
      width:
        default: 96
        choices:
        - 48
        - 96
        - 128
      learning_rate:
        default: 0.004
        low: 0.001
        high: 0.02
        log: true
      weight_decay:
        default: 0.3
        low: 0.02
        high: 2.0
        log: true
      couplings:
        default: 3.0
        low: 1.0
        high: 8.0
        log: true
      relative:
        default: 0.5
        low: 0.0
        high: 1.0
  tensor_estimate:
    path: model.tensor_estimate
    settings:
      scaled: false
  ninden:
    path: model.ninden
    settings:
      pixels: 32
      epochs: 15
      patience: 4
      batches: 4
      cycle: 5
      bfloat16: false
      c:
        default: 10.0
        low: 0.5
        high: 40.0
      sigma:
        default: 0.03
        low: 0.001
        high: 0.05
        log: true
      power:
        default: 1
        low: 1
        high: 6
      encoding:
        default: 4
        low: 3
        high: 5
      image_width:
        default: 4
        low: 4
        high: 5
      phase_width:
        default: 6
        low: 5
        high: 6
      main_width:
        default: 6
        low: 5
        high: 7
      image_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      phase_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      main_dropout:
        default: 0.1
        low: 0.1
        high: 0.4
      learning_rate:
        default: 0.005
        low: 0.001
        high: 0.01
      weight_decay:
        default: 0.172
        low: 0.01
        high: 1.0
      activation:
        default: selu
        choices:
        - selu
        - gelu
        - mish
      t_mult:
        default: 2
        low: 1
        high: 5
  multiple:
    path: model.multiple
  ratio:
    path: model.ratio
    settings:
      iterations: 300
      early_stopping_rounds: 30
      depth: 4
      learning_rate: 0.05
      border_count: 31
      rsm: 0.3
  formula:
    path: model.plate_formula
    settings:
      estimate: maxwell
  correction:
    path: model.plate_correction
    settings:
      estimate: coarse
      features:
      - estimate
      - spectrum
      - geometry
  image_code2vect:
    path: model.image_code2vect
    settings:
      pixels: 20
      modes: 3
      blur:
        default: 1.0
        low: 0.5
        high: 4.0
        log: true
      degree:
        default: 2
        low: 1
        high: 3
      alpha:
        default: 0.1
        low: 0.001
        high: 3.0
        log: true
      n_neighbors:
        default: 8
        low: 2
        high: 20
      power:
        default: 1.0
        low: 0.25
        high: 2.0
  image_catboost:
    path: model.image_catboost
    settings:
      pixels: 20
      modes: 3
      blur: 1.0
      iterations: 200
      early_stopping_rounds: 30
      depth: 3
      learning_rate: 0.05
  shipped:
    path: model.shipped
    settings:
      seed: 0
      members: 2
      width: 64
      steps: 2000
      batch: 64
      learning_rate: 0.006
      weight_decay: 0.2
      by_size: 1.5
      coarse_error: 0.012
      worst_modulus: 0.25
      risk: 0.02
      coverage: 0.96
method:
  stiffness:
    mean:
      descriptors: []
      model: mean
    porosity:
      descriptors:
      - porosity
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    tpc:
      descriptors:
      - tpc
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    fabric:
      descriptors:
      - fabric
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    tda:
      descriptors:
      - tda
      - solid_fraction
      model: catboost
      settings: {}
      search:
        trials: 8
        target: full
    tda_persistence:
      like: tda
      select:
        parts:
        - persistence
    tda_euler:
      like: tda
      select:
        parts:
        - euler
    tda_three:
      like: tda
      select:
        directions:
        - - 1
          - 0
          - 0
        - - 0
          - 1
          - 0
        - - 0
          - 0
          - 1
    tda_ridge:
      descriptors:
      - tda
      - solid_fraction
      model: ridge
      fit_on: full
    tda_half:
      like: tda
      train_share: 0.5
    tda_unscreened:
      like: tda
      settings:
        max_features: null
        rsm: 0.1
    tda_seed2:
      like: tda
      split:
        seed: 2
    tda_seed3:
      like: tda
      split:
        seed: 3
    tda_slow:
      like: tda
      settings:
        learning_rate: 0.03
    tda_fast:
      like: tda
      settings:
        learning_rate: 0.1
    tda_longer:
      like: tda
      settings:
        iterations: 2000
    tda_depth4:
      like: tda
      settings:
        depth: 4
    tda_depth8:
      like: tda
      settings:
        depth: 8
    tda_undirected:
      descriptors:
      - tda_undirected
      - solid_fraction
      model: catboost
      settings: {}
      search:
        trials: 6
        target: full
    densenet121:
      descriptors:
      - voxels
      model: densenet121
      settings: {}
      fit_on: full
    cnn:
      descriptors:
      - voxels
      model: densenet
      settings: {}
      fit_on: full
    cnn_unsigned:
      like: cnn
      settings:
        flip: 0.3
        signs: false
    cnn_authors:
      like: cnn
      fit_on: null
      settings:
        flip: 0.3
        signs: false
        shift:
        - 0.15
        - 0.15
        - 0.0
        standardise: false
        loss: sum
    cnn_repeat2:
      like: cnn_authors
      settings:
        seed: 2
    cnn_repeat3:
      like: cnn_authors
      settings:
        seed: 3
    cnn_seed2:
      like: cnn_authors
      settings:
        seed: 2
      split:
        seed: 2
    cnn_seed3:
      like: cnn_authors
      settings:
        seed: 3
      split:
        seed: 3
    cnn_slow:
      like: cnn_authors
      settings:
        learning_rate: 0.003
    cnn_fast:
      like: cnn_authors
      settings:
        learning_rate: 0.03
    voxprop:
      descriptors:
      - tensors
      model: tensor
      settings: {}
      fit_on: full
      search:
        trials: 6
        target: full
        dataset: rtp
    coarse:
      descriptors:
      - tensors
      model: tensor_estimate
      settings: {}
      fit_on: full
    coarse_scaled:
      like: coarse
      settings:
        scaled: true
    no_coarse:
      like: voxprop
      settings:
        parts:
        - spectrum
        - geometry
    no_fine:
      like: voxprop
      settings:
        parts:
        - coarse
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        parts:
        - coarse
        - fine
        - geometry
    no_geometry:
      like: voxprop
      settings:
        parts:
        - coarse
        - fine
        - spectrum
    no_symmetry:
      like: voxprop
      settings:
        symmetry: false
    with_tda:
      like: voxprop
      descriptors:
      - tensors
      - tda
    tenth:
      like: voxprop
      train_share: 0.1
    quarter:
      like: voxprop
      train_share: 0.25
    half:
      like: voxprop
      train_share: 0.5
  electrode:
    ninden:
      descriptors:
      - diagrams
      - morphology
      model: ninden
      search:
        trials: 16
        random_trials: 12
        target: tpb_active
        metric: validation_loss
        folds: 1
        protocol:
          path: search.two_phase
          options:
            once:
            - c
            - sigma
            - power
            later:
            - activation
            - t_mult
            refined: 5
    without_pore:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ni
        - ysz
    without_ysz:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ni
        - pore
    without_ni:
      like: ninden
      descriptors:
      - diagrams
      select:
        parts:
        - ysz
        - pore
    voxprop:
      descriptors:
      - morphology
      model: ratio
      settings:
        estimates:
          tau_ni: coarse/ni/tau
          tau_ysz: coarse/ysz/tau
          tau_pore: coarse/pore/tau
          tpb: geometry/triple_edges/all
          tpb_active: geometry/triple_edges/connected
    with_topology:
      like: voxprop
      descriptors:
      - morphology
      - diagrams
    no_coarse:
      like: voxprop
      select:
        parts:
        - fractions
        - geometry
      settings:
        estimates: null
    coarse_scaled:
      descriptors:
      - morphology
      model: multiple
      settings:
        estimates:
          tau_ni: coarse/ni/tau
          tau_ysz: coarse/ysz/tau
          tau_pore: coarse/pore/tau
          tpb: geometry/triple_edges/all
          tpb_active: geometry/triple_edges/connected
          d_ni: coarse/ni/diameter5
          d_ysz: coarse/ysz/diameter5
          d_pore: coarse/pore/diameter3
    coarse:
      like: coarse_scaled
      settings:
        fitted: false
    fractions:
      descriptors:
      - fractions
      model: ratio
      settings:
        rsm: 1.0
  thermal:
    mean:
      descriptors: []
      model: mean
    maxwell:
      descriptors:
      - plate
      model: formula
    willis:
      like: maxwell
      settings:
        estimate: willis
    coarse:
      like: maxwell
      settings:
        estimate: coarse
    coarse_scaled:
      descriptors:
      - plate
      model: multiple
      settings:
        estimates:
          K22: estimate/coarse
    coarse_scaled_4:
      like: coarse_scaled
      split:
        size: 4
    mean_4:
      like: mean
      split:
        size: 4
    mean_13:
      like: mean
      split:
        size: 13
    mean_16:
      like: mean
      split:
        size: 16
    mean_19:
      like: mean
      split:
        size: 19
    mean_100:
      like: mean
      split:
        size: 100
    code2vect:
      descriptors:
      - alpha
      - plate
      model: image_code2vect
      search:
        trials: 0
        random_trials: 8
        target: K22
        metric: relative_error
        folds: 4
    code2vect_even:
      descriptors:
      - alpha
      - plate
      model: image_code2vect
      split:
        size: 4
      search:
        trials: 24
        random_trials: 8
        target: K22
        metric: relative_error
        folds: 10
    code2vect_plain:
      like: code2vect
      settings:
        blur: 1.0
        degree: 2
        alpha: 0.0
        n_neighbors: 4
        power: 2.0
    code2vect_4:
      like: code2vect
      split:
        size: 4
    code2vect_13:
      like: code2vect
      split:
        size: 13
    code2vect_16:
      like: code2vect
      split:
        size: 16
    code2vect_19:
      like: code2vect
      split:
        size: 19
    code2vect_100:
      like: code2vect
      split:
        size: 100
    catboost:
      descriptors:
      - alpha
      - plate
      model: image_catboost
      split:
        validation: 0.2
    catboost_4:
      like: catboost
      split:
        size: 4
        validation: 0.2
    catboost_13:
      like: catboost
      split:
        size: 13
        validation: 0.2
    catboost_16:
      like: catboost
      split:
        size: 16
        validation: 0.2
    catboost_19:
      like: catboost
      split:
        size: 19
        validation: 0.2
    catboost_100:
      like: catboost
      split:
        size: 100
        validation: 0.2
    voxprop:
      descriptors:
      - plate
      model: correction
    no_coarse:
      like: voxprop
      settings:
        estimate: willis
        features:
        - estimate/maxwell
        - spectrum
        - geometry
    no_spectrum:
      like: voxprop
      settings:
        features:
        - estimate/maxwell
        - geometry
    voxprop_4:
      like: voxprop
      split:
        size: 4
    voxprop_13:
      like: voxprop
      split:
        size: 13
    voxprop_16:
      like: voxprop
      split:
        size: 16
    voxprop_19:
      like: voxprop
      split:
        size: 19
    voxprop_100:
      like: voxprop
      split:
        size: 100
  shipped:
    voxprop:
      descriptors:
      - any_solid
      model: shipped
compute:
  scheduler: null
  workers: null
  memory: 1.0
  dashboard: 8787
profile: quick
