"""The running case: its time, the age of its answers, the team's word and the journal."""
