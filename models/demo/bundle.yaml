format_version: 2
training:
  description: 20 simulated cases from dataset.yaml
  simulated: true
  preset: default
  seed: 0
  probe_shares: {phase: 0.25, path: 0.25}
  cases:
  - {id: sim-0-00, split: train, recording: df41e16371f419b9, labels: 135f18aa07e00b07}
  - {id: sim-0-01, split: train, recording: 55dc802cf783b541, labels: 989418a64139e763}
  - {id: sim-0-02, split: train, recording: ee4abc3051d8bcdf, labels: c291c8ebe308c735}
  - {id: sim-0-03, split: train, recording: 7e2b898299745277, labels: 160c9812e5c325e3}
  - {id: sim-0-04, split: train, recording: 075e89a16ac6e2c2, labels: a20b9968794f34aa}
  - {id: sim-0-05, split: train, recording: 4b5890e46c42bc78, labels: c456d8a781148dfc}
  - {id: sim-0-06, split: train, recording: c40f2315dd47d1f9, labels: 5aaf50e441cc2c8f}
  - {id: sim-0-07, split: train, recording: aef1a7b53d7dee1f, labels: 7f852188ca602c40}
  - {id: sim-0-08, split: train, recording: cb1b1a979d139872, labels: 1eb30fbd9cf8296a}
  - {id: sim-0-09, split: train, recording: 861290464ba0503e, labels: 4be99b194040a0f4}
  - {id: sim-0-10, split: train, recording: a7191bb69ff5657e, labels: d32f2135fb068ee7}
  - {id: sim-0-11, split: train, recording: c2ed5bf9303914a3, labels: 0b6d142f60493886}
  - {id: sim-0-12, split: train, recording: 3892300cc02bd0dc, labels: f281c49b183e5162}
  - {id: sim-0-13, split: train, recording: 0eea8762f73ca46b, labels: 5cecb72df3b5515c}
  - {id: sim-0-14, split: train, recording: db1990ad86197d08, labels: c390497642cfccca}
  - {id: sim-0-15, split: train, recording: 51afa65d89d6974e, labels: f0a604270e784897}
  - {id: sim-0-16, split: val, recording: 118743e69087cb62, labels: f8aa6810783bc429}
  - {id: sim-0-17, split: val, recording: 452671971bf76d76, labels: 2f6b5c1e878c98cf}
  - {id: sim-0-18, split: val, recording: cb904f0540bd53e8, labels: d5a25d58ecafad67}
  - {id: sim-0-19, split: val, recording: ea146991f98386a1, labels: e8cd703a5add0baf}
scores: {phase_accuracy: 98.5, step_accuracy: 99.7, task_accuracy: 99.3, activity_accuracy: 98.4, blocking_accuracy: 94.2}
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
darkening:
  shift: [-0.5636, -0.5254, -0.2072]
  noise:
  - [0.00833, 0.007721, 0.007064]
  - [0.007721, 0.00897, 0.00731]
  - [0.007064, 0.00731, 0.007951]
gated: true
calibration:
  phase: [0.9625, -0.0105]
  step: [0.9945, -0.0012]
  task: [0.9958, -0.0029]
  activity: [1.009, -0.0005]
  blocking: [0.9304, 0.0322]
domain_threshold: 0.18893191367387768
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
sha256: {heads: 6adf11a67fe786118732c1458b2aa9155c74e5e8dfda8f33a0525fdb0c0e52e2, statistics: ac7a3c68ed73c246ed3db55bd33576d4a37840ebb09f1cf41b2ded22793d6da2}
