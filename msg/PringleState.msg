# The clamp clock. Durations are in seconds of case time.

std_msgs/Header header    # The node's clock when this was published.
string case_id
float64 case_time_s
bool resumed              # The case was read back from the journal after a restart.

uint8 CLAMP_UNKNOWN=0     # The monitor has not seen enough, or is asking.
uint8 CLAMP_OPEN=1
uint8 CLAMP_CLOSED=2
uint8 clamp
bool provisional          # CLAMP_OPEN is not confirmed: a false release or a missed start could explain it.
bool set_by_team          # The state came from set_clamp or correct_clamp.

uint32 cycle              # The running or last cycle, from 1; 0 before the first.
float64 clamp_elapsed_s   # Of the running cycle; 0 unless CLAMP_CLOSED.
float64 worst_case_s      # How long the clamp may have been on. It is clamp_elapsed_s if nothing is in doubt.
float64 last_clamp_s      # Of the last finished cycle; 0 before one has finished.
float64 reperfusion_s     # Since the last release; 0 while clamped and before the first.
float64 cumulative_s      # Of all cycles.

# The limits in force.
float64 clamp_limit_s
float64 clamp_warning_s
float64 reperfusion_min_s
float64 cumulative_limit_s

uint8 BLOCKING_UNKNOWN=0
uint8 BLOCKING_EFFECTIVE=1
uint8 BLOCKING_INEFFECTIVE=2
uint8 blocking
string blocking_reason    # Why a closed clamp has no verdict, for people.

Region region
float32[3] colour_change  # Of the region since clamping: red, green and blue, on a scale of 255.

BlockingAlert[] active_alerts
