# The plates that it stops on count towards its training samples.
catboost:
  descriptors: [alpha, plate]
  model: image_catboost
  split: {validation: 0.2}

# The learning curve.
catboost_4: {like: catboost, split: {size: 4, validation: 0.2}}
catboost_13: {like: catboost, split: {size: 13, validation: 0.2}}
catboost_16: {like: catboost, split: {size: 16, validation: 0.2}}
catboost_19: {like: catboost, split: {size: 19, validation: 0.2}}
catboost_100: {like: catboost, split: {size: 100, validation: 0.2}}
