rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 29000000000
  files:
  - duration:
      nanoseconds: 29000000000
    message_count: 61
    path: workflow_bag.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 61
  relative_file_paths:
  - workflow_bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 0
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 30
    topic_metadata:
      name: /surgwf/workflow_state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgwf_ros/msg/WorkflowState
      type_description_hash: 
        RIHS01_18d4cbfd13b97818372acca5fc8851eaef5f43e54e4fc53a9092d5526a2713ba
  - message_count: 30
    topic_metadata:
      name: /surgwf/pringle_state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgwf_ros/msg/PringleState
      type_description_hash: 
        RIHS01_44a8eec00309f6a040470ec22d461d123a762056edf01093e058bbe4c1188b47
  - message_count: 1
    topic_metadata:
      name: /surgwf/blocking_alert
      offered_qos_profiles: ''
      serialization_format: cdr
      type: surgwf_ros/msg/BlockingAlert
      type_description_hash: 
        RIHS01_863d411e6cce6ee6ec49c92860995c78d0e6623603cc113ebd94898ba18c1f4f
  version: 8
