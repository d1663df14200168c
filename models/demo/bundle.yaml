format_version: 2
training:
  description: 20 simulated cases from dataset.yaml
  simulated: true
  preset: default
  seed: 0
  probe_shares: {phase: 0.0, path: 0.0}
  held_out:
    phase: {sim-0-16: 99.0, sim-0-17: 99.5, sim-0-18: 98.8, sim-0-19: 99.0}
    step: {sim-0-16: 100.0, sim-0-17: 99.9, sim-0-18: 99.7, sim-0-19: 99.8}
    task: {sim-0-16: 100.0, sim-0-17: 99.9, sim-0-18: 99.7, sim-0-19: 99.8}
    activity: {sim-0-16: 99.8, sim-0-17: 99.9, sim-0-18: 100.0, sim-0-19: 99.9}
    blocking: {sim-0-16: 85.6, sim-0-17: 88.8, sim-0-18: 96.1, sim-0-19: 97.2}
  learning_curve:
    phase: {'4': 94.7, '8': 95.5, '12': 95.9, '16': 96.1}
    activity: {'4': 94.2, '8': 98.3, '12': 98.5, '16': 98.6}
  cases:
  - {id: sim-0-00, split: train, recording: 8b624a39121d87ab, labels: 135f18aa07e00b07}
  - {id: sim-0-01, split: train, recording: 2e7d98c75746fa7d, labels: 989418a64139e763}
  - {id: sim-0-02, split: train, recording: 61621df4e52585c8, labels: c291c8ebe308c735}
  - {id: sim-0-03, split: train, recording: 7d1d59328952ce65, labels: 160c9812e5c325e3}
  - {id: sim-0-04, split: train, recording: 34fd5ecff5293120, labels: a20b9968794f34aa}
  - {id: sim-0-05, split: train, recording: 3ad1971428a6e863, labels: c456d8a781148dfc}
  - {id: sim-0-06, split: train, recording: 4f09721e28436a52, labels: 5aaf50e441cc2c8f}
  - {id: sim-0-07, split: train, recording: 1e8d6973b1ba6182, labels: 7f852188ca602c40}
  - {id: sim-0-08, split: train, recording: 764b64f965137d57, labels: 1eb30fbd9cf8296a}
  - {id: sim-0-09, split: train, recording: 813a9a7b49dc6210, labels: 4be99b194040a0f4}
  - {id: sim-0-10, split: train, recording: 2e164b48ef75d6fa, labels: d32f2135fb068ee7}
  - {id: sim-0-11, split: train, recording: 43cef567cb1fae66, labels: 0b6d142f60493886}
  - {id: sim-0-12, split: train, recording: 3892300cc02bd0dc, labels: f281c49b183e5162}
  - {id: sim-0-13, split: train, recording: 2b1a9bea1dd51009, labels: 5cecb72df3b5515c}
  - {id: sim-0-14, split: train, recording: 95e8c71574574a93, labels: c390497642cfccca}
  - {id: sim-0-15, split: train, recording: f3bb0df4ae2a2a05, labels: f0a604270e784897}
  - {id: sim-0-16, split: val, recording: b88071b83b0d3b21, labels: f8aa6810783bc429}
  - {id: sim-0-17, split: val, recording: e143690a0d6c2d18, labels: 2f6b5c1e878c98cf}
  - {id: sim-0-18, split: val, recording: a6c368e6e5db64a9, labels: d5a25d58ecafad67}
  - {id: sim-0-19, split: val, recording: 7e3b2272a115dc3a, labels: e8cd703a5add0baf}
scores: {phase_accuracy: 99.0, step_accuracy: 99.8, task_accuracy: 99.8, activity_accuracy: 99.9, blocking_accuracy: 92.6}
encoder: {name: efficientnet_b0.ra_in1k, height: 256, width: 256, pooling: max, smooth: true}
encoder_sha256: c4e8f1a0bfa3952c4f71ec90d377c56d97ace08977c4ddfb8cbaaaddb8bfe65c
features: 1280
heads:
  frames: 20
  stride_s: 1.0
  centre: 0.9
  pmnet: {width: 64, attention_heads: 4, attention_layers: 4, clip: 4, ssm_blocks: 2, ssm_state: 4, dropout: 0.3,
    mte: true, csm: true, cps: true}
  hierarchy: {width: 64, min_affinity: 0.3, dropout: 0.3, gate: true, graph: true}
  released: false
filter: {enabled: true, stages: 3, evidence: 1.35, doubt: 0.04, margin: 0.4, unseen: 1.0e-05}
filters:
  phase: {enabled: true, stages: 3, evidence: 2.7, doubt: 0.04, margin: 0.4, unseen: 1.0e-05}
  path: {enabled: true, stages: 3, evidence: 4.05, doubt: 0.04, margin: 0.4, unseen: 1.0e-05}
blocking:
  phases: [1, 2]
  settle_s: 30.0
darkening:
  shift: [-0.5645, -0.5253, -0.212]
  noise:
  - [0.008043, 0.007528, 0.006754]
  - [0.007528, 0.008912, 0.007168]
  - [0.006754, 0.007168, 0.007744]
gated: true
calibration:
  phase: [0.7667, -0.1409]
  step: [0.9374, -0.0267]
  task: [0.9374, -0.0266]
  activity: [0.9933, 0.0041]
  blocking: [0.864, 0.065]
domain_threshold: 0.19107239246368407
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
sha256: {heads: 18c554d71261801e2625d8ea986132575a2811cf9abd63c05804cf73553b0e1b, statistics: c6abd0f33134bee1d55a92b72c55b5e4ec9fc5012e8d5e964eff48ed8463ff39}
