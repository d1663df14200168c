# A change of one level's label. A label that becomes unknown, or known again, is a change too.

std_msgs/Header header    # Of the last answered image.
string case_id
float64 case_time_s
string level              # phase, step, task or activity.
Label previous            # Unknown at the start of a case.
Label current
