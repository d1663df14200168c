# One alert. It is published when it is raised, escalated, repeated, acknowledged or cleared.

uint32 id                 # Unique within a case, from 1.
string case_id

uint8 KIND_UNKNOWN=0
uint8 KIND_BLOCKING_INEFFECTIVE=1
uint8 KIND_CLAMP_TIME_WARNING=2
uint8 KIND_CLAMP_TIME_EXCEEDED=3
uint8 KIND_REPERFUSION_SHORT=4
uint8 KIND_CUMULATIVE_EXCEEDED=5
uint8 KIND_CLAMP_UNCERTAIN=6
uint8 KIND_MONITORING_LOST=7
uint8 kind

uint8 PRIORITY_UNKNOWN=0
uint8 PRIORITY_LOW=1
uint8 PRIORITY_MEDIUM=2
uint8 PRIORITY_HIGH=3
uint8 priority

bool active               # The condition holds.
bool acknowledged         # Somebody has seen the latest announcement.
uint32 announcements      # Goes up each time that the alert asks for attention.
builtin_interfaces/Time onset  # The node's clock when it was raised.
float64 onset_s           # The same moment in case time.
float64 changed_s         # Case time of the change that this message reports.
uint32 cycle
string text

# KIND_BLOCKING_INEFFECTIVE only.
Region region
float32[3] colour_change  # Of the region since clamping: red, green and blue, on a scale of 255.
