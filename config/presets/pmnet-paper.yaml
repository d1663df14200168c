# PmNet at the size, and with the recipe, of its paper. The paper gives no number of epochs.
encoder: {name: efficientnet_b3.ra2_in1k, height: 256, width: 256}
heads:
  frames: 20
  stride_s: 1.0  # Training widens it for sparser data: to 3 s for PmLR50.
  pmnet: {width: 1536, attention_heads: 12, attention_layers: 4, clip: 4, ssm_blocks: 2}
recipe:
  mode: end-to-end
  sample_hz: 3.0
  epochs: 50
  batch: 8
  optimiser: adam
  learning_rate: 0.00003
  weight_decay: 0.0005
  decay_per_epoch: 1.0
  colour_jitter: 0.2
  flip: true
