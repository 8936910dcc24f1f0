"""The course's settings. A mistake here stops every command with a message that names the setting."""

# The course's name in nbgrader's exchange and gradebook.
course_id = "spingrade"

# "en" or "ko": the language of lessons, hints and feedback. Run `spingrade release` after changing it.
language = "en"

# Chooses the hidden checks' inputs, the same for every student. Keep it from the students.
seed = 2027

# The time zone of the dates below and of the times in an LMS's files, such as "Asia/Seoul".
timezone = "UTC"

# Every folder in solutions/ is an assignment. A deadline with one student's extension looks like this:
#     "problem11": {"due": "2027-03-15 23:59", "extensions": {"20270001": "2027-03-18 23:59"}},
# It may also have a "late" or "limits" of its own, with only what differs from those below,
# and for the website "closes": "2027-03-20", "withhold": True, or its own "verdicts_per_day".
assignments = {
    "problem03": {"due": None},
    "problem04": {"due": None},
    "problem10": {"due": None},
    "problem11": {"due": None},
}

# Past the grace period, each started day after the deadline costs a share of the assignment's points.
late = {"grace_minutes": 15, "percent_per_day": 10, "cap_percent": 50}

# What student code may use. Seconds are CPU time, except wait_seconds: time spent asleep or blocked.
limits = {"call_seconds": 10, "cell_seconds": 30, "wait_seconds": 20, "memory_mb": 2048}

# nbgrader's exchange: a folder in this course, or an absolute path that students can reach.
exchange = "exchange"

# The public address of `spingrade serve`, such as "https://grades.example.edu". Links begin with it.
url = ""

# How many uploads of one assignment get their verdict at once, each day. Later ones still count.
verdicts_per_day = 10
