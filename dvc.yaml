# Each stage declares the keys of params.yaml that it reads, and depends on a job file from `plan`:
# its resolved settings, and a fingerprint of the code that it runs.
#
# `uses` is composed with params.yaml. For each study/dataset it has the dataset's `name`, and its
# `source`, which is `generator` or `folder`. Where a stage's keys depend on the settings, as the
# descriptors that a dataset needs do, one key of `uses` holds their digest.
stages:
  plan:
    cmd: python -m voxprop.pipeline plan
    deps:
      - conf
      - params.yaml
      - constraints.txt
      - src/voxprop
    params:
      - profile
      - run
    outs:
      - data/${profile}/plan

  generate:
    foreach: ${uses.datasets}
    do:
      cmd: python -m voxprop.pipeline generate ${key}
      deps:
        - data/${profile}/plan/${key}/generate.json
      params:
        - dataset.${item.name}.${item.source}
        - uses.datasets.${key}.samples
      outs:
        - data/${profile}/structures/${key}

  label:
    foreach: ${uses.datasets}
    do:
      cmd: python -m voxprop.pipeline label ${key}
      deps:
        - data/${profile}/plan/${key}/label.json
        - data/${profile}/structures/${key}
      params:
        - dataset.${item.name}.labeller
        - dataset.${item.name}.${item.materials}
      outs:
        - data/${profile}/labels/${key}
        - data/${profile}/seconds/${key}/label.json

  describe:
    foreach: ${uses.datasets}
    do:
      cmd: python -m voxprop.pipeline describe ${key}
      deps:
        - data/${profile}/plan/${key}/describe.json
        - data/${profile}/structures/${key}
      params:
        - uses.datasets.${key}.descriptors
      outs:
        - data/${profile}/features/${key}
        - data/${profile}/seconds/${key}/describe.json

  tune:
    foreach: ${run.studies}
    do:
      cmd: python -m voxprop.pipeline tune ${item}
      deps:
        - data/${profile}/plan/${item}/tune.json
        - data/${profile}/structures/${item}
        - data/${profile}/labels/${item}
        - data/${profile}/features/${item}
      params:
        - study.${item}.seed
        - study.${item}.split
        - study.${item}.targets
        - method.${item}
        - uses.models.${item}
      outs:
        - data/${profile}/tuned/${item}
        - data/${profile}/runs/${item}/tune

  evaluate:
    foreach: ${run.studies}
    do:
      cmd: python -m voxprop.pipeline evaluate ${item}
      deps:
        - data/${profile}/plan/${item}/evaluate.json
        - data/${profile}/labels/${item}
        - data/${profile}/features/${item}
        - data/${profile}/tuned/${item}
        - data/${profile}/structures/${item}
      params:
        - study.${item}.seed
        - study.${item}.split
        - study.${item}.targets
        - study.${item}.evaluate
        - method.${item}
        - uses.models.${item}
      outs:
        - data/${profile}/predictions/${item}
        - data/${profile}/runs/${item}/evaluate
        - data/${profile}/seconds/${item}/evaluate.json

  train:
    foreach: ${run.studies}
    do:
      cmd: python -m voxprop.pipeline train ${item}
      deps:
        - data/${profile}/plan/${item}/train.json
        - data/${profile}/structures/${item}
        - data/${profile}/labels/${item}
        - data/${profile}/features/${item}
        - data/${profile}/tuned/${item}
        - data/${profile}/predictions/${item}
      params:
        - study.${item}.seed
        - study.${item}.split
        - study.${item}.targets
        - study.${item}.train
        - study.${item}.unit
        - method.${item}
        - uses.models.${item}
      outs:
        - models/${profile}/${item}

  report:
    foreach: ${run.studies}
    do:
      cmd: python -m voxprop.pipeline report ${item}
      deps:
        - data/${profile}/plan/${item}/report.json
        - data/${profile}/structures/${item}
        - data/${profile}/labels/${item}
        - data/${profile}/features/${item}
        - data/${profile}/tuned/${item}
        - data/${profile}/predictions/${item}
        - data/${profile}/runs/${item}/evaluate
        - data/${profile}/seconds/${item}
      params:
        - study.${item}.title
        - study.${item}.unit
        - study.${item}.report
      outs:
        - reports/${profile}/${item}/report.md: {cache: false}
        - reports/${profile}/${item}/summary.csv: {cache: false}
        - reports/${profile}/${item}/tables: {cache: false}
        - reports/${profile}/${item}/params.yaml: {cache: false}
        - reports/${profile}/${item}/dvc.lock: {cache: false}
      # In DVC's cache, so that experiments can be compared.
      metrics:
        - data/${profile}/scores/${item}/metrics.json
      plots:
        - reports/${profile}/${item}/figures: {cache: false}
        - data/${profile}/scores/${item}/r2.csv: {template: bar_horizontal, x: r2, y: case}

  # Last, so that a server that has gone holds up no work. It has no output for DVC to restore,
  # so it runs after every change of server.
  track:
    cmd: python -m voxprop.pipeline track mlflow
    deps:
      - data/${profile}/plan/mlflow/track.json
      - data/${profile}/runs
      - models/${profile}
      - reports/${profile}
    params:
      - run.studies
      - stores.mlflow
