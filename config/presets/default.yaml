# Narrow heads for both recognisers on one frozen encoder. It trains in minutes on a laptop.
encoder: {name: efficientnet_b0.ra_in1k, height: 256, width: 256, pooling: max}
heads:
  frames: 20
  stride_s: 1.0
  centre: 0.9
  pmnet: {width: 64, ssm_state: 4, dropout: 0.3}
  hierarchy: {width: 64, dropout: 0.3}
filter: {stages: 3, evidence: 1.35, doubt: 0.04, margin: 0.4, unseen: 0.00001}
recipe:
  mode: heads
  sample_hz: 1.0
  epochs: 3.5
  min_steps: 200
  max_steps: 8000
  batch: 32
  optimiser: adamw
  learning_rate: 0.002
  weight_decay: 0.05
  label_smoothing: 0.02
  probe_shares: [0.0, 0.25, 0.5, 0.75, 1.0]
  evidence_factors: {phase: [0.5, 2], path: [3, 9, 27]}
