"""Builds Moodle's grading worksheets."""

import csv
import io

SUBMITTED, OVERDUE = "Submitted for grading", "No submission - Assignment is overdue by: 3 days 1 hour"
EARLY, LATE = "Sunday, 14 March 2027, 9:10 PM", "Wednesday, 17 March 2027, 7:40 AM"
LATE_STATUS = f"{SUBMITTED} - 1 day 7 hours late"


def row(number, name, status=SUBMITTED, time=EARLY, **more):
    given = {
        "Identifier": f"Participant {number}",
        "Full name": name,
        "Email address": f"{name.split()[0].lower()}@x.org",
        "Status": status,
        **({"Group": more.pop("Group")} if "Group" in more else {}),
        "Grade": "",
        "Maximum Grade": "100.00",
        "Grade can be changed": "Yes",
        "Last modified (submission)": "-" if status.startswith("No sub") else time,
        "Last modified (grade)": "-",
    }
    return given | {key.replace("_", " "): value for key, value in more.items()}


def worksheet(desk, *rows, name="sheet.csv"):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return desk.write(name, text.getvalue().encode("utf-8-sig"))
