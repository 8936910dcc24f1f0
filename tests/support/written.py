"""Problem 3 with two questions that a person marks, and simulated answers to them."""

import base64
import io

from matplotlib.figure import Figure
from notebooks import changed, solved

from autograder.notebook.cells import cell_json

MASTER = "solutions/problem03/problem03.ipynb"
ASK_WHY, ASK_PLOT = "### Why the mean is not enough\nExplain it.", "### Plot the correlation\nAgainst $p$."
WHY = r"Since $\langle s_1 s_2\rangle = 2p - 1$, we get $$C = \sum_s s_1 s_2 P(s) = \frac{4p-2}{2}.$$"
PLOT = """import matplotlib.pyplot as plt
fig, ax = plt.subplots(figsize=(4, 2))
ax.plot([0, 1], [-1, 1])
print(6 * 7)"""


def picture(kind="png"):
    figure, content = Figure(figsize=(3, 1.2)), io.BytesIO()
    figure.text(0.1, 0.4, "a photo of my working", style="italic")
    figure.savefig(content, format=kind)
    return base64.b64encode(content.getvalue()).decode()


def questions(why, plot):
    manual = {"solution": True, "grade": True}
    return [
        cell_json("markdown", ASK_WHY),
        cell_json("markdown", why, "cell-3f9a1c0b", points=4, **manual),
        cell_json("markdown", ASK_PLOT),
        cell_json("code", plot, "cell-77aa01", points=1, **manual),
    ]


def add_questions(desk):
    model = questions(WHY, f"### BEGIN SOLUTION\n{PLOT}\n### END SOLUTION")
    desk.write(MASTER, changed((desk.root / MASTER).read_bytes(), lambda cells: cells + model))


def answered(*extra, why=WHY, plot=PLOT, photo=""):
    own = questions(why + "\n\n![](attachment:a.png)" * bool(photo), plot)
    own[1]["attachments"] = {"a.png": {"image/png": photo}}
    return changed(solved(*extra), lambda cells: cells + own)
