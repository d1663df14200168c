# The monitor's main parameters at their defaults. Copy this, and pass it as params_file:=FILE.
# docs/reference.md lists them all.
/**:
  ros__parameters:
    image_topic: image
    device: auto
    rate_hz: 5.0
    stereo: none
    video_timeout_s: 5.0
    # Local protocol values, not a standard.
    clamp_limit_s: 900.0
    reperfusion_min_s: 300.0
    cumulative_limit_s: 7200.0
