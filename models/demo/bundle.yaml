format_version: 1
training:
  description: 15 simulated cases from dataset.yaml
  simulated: true
  preset: default
  seed: 0
  probe_shares: {phase: 0.25, path: 0.25}
  cases:
  - {id: sim-0-00, split: train, recording: e25561698f9a2807, labels: a83de60e23ccbd35}
  - {id: sim-0-01, split: train, recording: d385a1e99dccfaba, labels: b179cb281e6655a8}
  - {id: sim-0-02, split: train, recording: 56e560687d7b767e, labels: 64c3356e0c3b0e8e}
  - {id: sim-0-03, split: train, recording: 16a45c8083f7d42f, labels: 4e6da72119fdee59}
  - {id: sim-0-04, split: train, recording: c2eb2a26442374b2, labels: 859660088b0c8b0e}
  - {id: sim-0-05, split: train, recording: 9b36a4b797c46da6, labels: 1339d3815df93009}
  - {id: sim-0-06, split: train, recording: 4b8f504871be27f9, labels: 35041f428f1fea86}
  - {id: sim-0-07, split: train, recording: 6b50f1453fa18b1c, labels: f644a90e2ee08363}
  - {id: sim-0-08, split: train, recording: 4627bd7c53ea96d1, labels: b9512009e69458bf}
  - {id: sim-0-09, split: train, recording: 60339231fcf98df1, labels: f81bfb820a234b80}
  - {id: sim-0-10, split: train, recording: 3bc21ff66bb2cc7b, labels: 29e3db3fe8653602}
  - {id: sim-0-11, split: train, recording: 410a48424def1192, labels: 748d65fac5f08df8}
  - {id: sim-0-12, split: val, recording: c2c12fe8e34d66a1, labels: 541eada3389b1e41}
  - {id: sim-0-13, split: val, recording: 3268a863f6d8471f, labels: b1c8e43b53cffb3e}
  - {id: sim-0-14, split: val, recording: a9e80b8a76f679a9, labels: 3a79d77999f426bf}
scores: {phase_accuracy: 99.4, step_accuracy: 99.8, task_accuracy: 99.0, activity_accuracy: 94.8, blocking_accuracy: 90.3}
encoder: {name: efficientnet_b0.ra_in1k, height: 256, width: 256, pooling: max, smooth: true}
encoder_sha256: c4e8f1a0bfa3952c4f71ec90d377c56d97ace08977c4ddfb8cbaaaddb8bfe65c
features: 1280
heads:
  frames: 20
  stride_s: 1.0
  centre: 0.75
  pmnet: {width: 64, attention_heads: 4, attention_layers: 4, clip: 4, ssm_blocks: 2, ssm_state: 4, dropout: 0.3,
    mte: true, csm: true, cps: true}
  hierarchy: {width: 64, min_affinity: 0.3, dropout: 0.3, gate: true, graph: true}
  released: false
filter: {enabled: true, stages: 3, evidence: 1.35, doubt: 0.04, margin: 0.4, unseen: 1.0e-05}
blocking:
  phases: [1, 2]
  settle_s: 30.0
gated: true
calibration:
  phase: [0.9964, -0.0039]
  step: [0.997, -0.002]
  task: [0.9722, -0.0108]
  activity: [0.9888, -0.0373]
  blocking: [0.7974, -0.0039]
domain_threshold: 0.1860322903841733
ontology:
  phases:
  - {name: Preparing, code: '', triplet: null}
  - {name: Knotting, code: '', triplet: null}
  - {name: Resecting, code: '', triplet: null}
  - {name: Releasing, code: '', triplet: null}
  - {name: Postprocessing, code: '', triplet: null}
  transitions: {}
  clamp:
    closes: Knotting
    opens: Releasing
    during: [Resecting]
    after: [Postprocessing]
  steps:
  - {name: liver_mobilisation, code: S1, triplet: null}
  - {name: parenchymal_transection, code: S2, triplet: null}
  - {name: haemostasis, code: S3, triplet: null}
  - {name: extraction_and_drainage, code: S4, triplet: null}
  tasks:
  - {name: round_ligament_dissection, code: T1, triplet: null}
  - {name: falciform_ligament_dissection, code: T2, triplet: null}
  - {name: left_coronary_ligament_dissection, code: T3, triplet: null}
  - {name: left_triangular_ligament_dissection, code: T4, triplet: null}
  - {name: hepatogastric_ligament_dissection, code: T5, triplet: null}
  - {name: parenchyma_transection, code: T6, triplet: null}
  - {name: glissonian_pedicle_division, code: T7, triplet: null}
  - {name: left_hepatic_vein_division, code: T8, triplet: null}
  - {name: cut_surface_haemostasis, code: T9, triplet: null}
  - {name: perihepatic_haemostasis, code: T10, triplet: null}
  - {name: specimen_packaging, code: T11, triplet: null}
  - {name: drain_placement, code: T12, triplet: null}
  activities:
  - name: shears_dissect_round_ligament
    code: AA1
    triplet: [shears, dissect, round_ligament]
  - name: shears_dissect_falciform_ligament
    code: AA2
    triplet: [shears, dissect, falciform_ligament]
  - name: shears_dissect_left_coronary_ligament
    code: AA3
    triplet: [shears, dissect, left_coronary_ligament]
  - name: shears_dissect_left_triangular_ligament
    code: AA4
    triplet: [shears, dissect, left_triangular_ligament]
  - name: shears_dissect_hepatogastric_ligament
    code: AA5
    triplet: [shears, dissect, hepatogastric_ligament]
  - name: shears_dissect_liver_parenchyma
    code: AA6
    triplet: [shears, dissect, liver_parenchyma]
  - name: hook_dissect_round_ligament
    code: AB1
    triplet: [hook, dissect, round_ligament]
  - name: hook_dissect_falciform_ligament
    code: AB2
    triplet: [hook, dissect, falciform_ligament]
  - name: hook_dissect_left_coronary_ligament
    code: AB3
    triplet: [hook, dissect, left_coronary_ligament]
  - name: hook_dissect_left_triangular_ligament
    code: AB4
    triplet: [hook, dissect, left_triangular_ligament]
  - name: hook_dissect_hepatogastric_ligament
    code: AB5
    triplet: [hook, dissect, hepatogastric_ligament]
  - name: hook_coagulate_liver_parenchyma
    code: AB6
    triplet: [hook, coagulate, liver_parenchyma]
  - name: forceps_coagulate_round_ligament
    code: AC1
    triplet: [forceps, coagulate, round_ligament]
  - name: forceps_coagulate_left_coronary_ligament
    code: AC2
    triplet: [forceps, coagulate, left_coronary_ligament]
  - name: forceps_coagulate_left_triangular_ligament
    code: AC3
    triplet: [forceps, coagulate, left_triangular_ligament]
  - name: forceps_coagulate_hepatogastric_ligament
    code: AC4
    triplet: [forceps, coagulate, hepatogastric_ligament]
  - name: forceps_coagulate_liver_parenchyma
    code: AC5
    triplet: [forceps, coagulate, liver_parenchyma]
  - name: stapler_divide_glissonian_pedicles
    code: AD1
    triplet: [stapler, divide, glissonian_pedicles]
  - name: stapler_divide_liver_parenchyma
    code: AD2
    triplet: [stapler, divide, liver_parenchyma]
  - name: stapler_divide_left_hepatic_vein
    code: AD3
    triplet: [stapler, divide, left_hepatic_vein]
  - name: endobag_pack_specimen
    code: AE1
    triplet: [endobag, pack, specimen]
  - name: needle_suture_liver_parenchyma
    code: AF1
    triplet: [needle, suture, liver_parenchyma]
  - name: coagulator_coagulate_liver_parenchyma
    code: AG1
    triplet: [coagulator, coagulate, liver_parenchyma]
  - name: biclamp_coagulate_liver_parenchyma
    code: AH1
    triplet: [biclamp, coagulate, liver_parenchyma]
  - name: clipper_clip_vessels
    code: AI1
    triplet: [clipper, clip, vessels]
  - name: drainage_tube_place_liver_bed
    code: AJ1
    triplet: [drainage_tube, place, liver_bed]
  paths:
  - [S1, T1, AA1]
  - [S1, T1, AB1]
  - [S1, T1, AC1]
  - [S1, T2, AA2]
  - [S1, T2, AB2]
  - [S1, T3, AA3]
  - [S1, T3, AB3]
  - [S1, T3, AC2]
  - [S1, T4, AA4]
  - [S1, T4, AB4]
  - [S1, T4, AC3]
  - [S1, T5, AA5]
  - [S1, T5, AB5]
  - [S1, T5, AC4]
  - [S2, T6, AA6]
  - [S2, T6, AC5]
  - [S2, T6, AD2]
  - [S2, T6, AI1]
  - [S2, T7, AD1]
  - [S2, T8, AD3]
  - [S2, T8, AI1]
  - [S3, T9, AB6]
  - [S3, T9, AC5]
  - [S3, T9, AF1]
  - [S3, T9, AG1]
  - [S3, T9, AH1]
  - [S3, T10, AC1]
  - [S3, T10, AC4]
  - [S4, T11, AE1]
  - [S4, T12, AJ1]
sha256: {heads: 5a9f2bf273b234310231cfee148ef769d730613685de969fa0cf5863a3c508a4, statistics: 94836a182f39b76eeec2b28a67c63ef7d59bd40d726f4ddb3b672c99ee813477}
