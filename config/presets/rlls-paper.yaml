# The step, task and activity network at the size, and with the recipe, of its paper.
# The paper's graph spans a batch of 16 frames. Here it spans the last 16.
encoder: {name: resnet50.a1_in1k, height: 256, width: 320}
heads:
  frames: 16
  stride_s: 0.2
  hierarchy: {width: 2048}
recipe:
  mode: end-to-end
  sample_hz: 5.0
  epochs: 50
  batch: 16
  optimiser: sgd
  learning_rate: 0.001
  weight_decay: 0.0
  decay_per_epoch: 0.99
  colour_jitter: 0.2
  crop: 0.8
