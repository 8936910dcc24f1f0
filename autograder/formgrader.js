// Added to the formgrader's lists, which know neither "no score" nor spingrade's statuses.
(() => {
  const round = roundToPrecision;
  roundToPrecision = (value, digits) => (value === null ? "–" : round(value, digits));

  // A refusal has said why in the log, and is no crash.
  const showLog = createLogModal;
  createLogModal = (id, title, message, log, error) =>
    showLog(id, title, message, log, /(ExchangeError|NbGraderException): /.test(error) && log ? undefined : error);

  const explain = (title, text) => () => createModal("refused-modal", title, $("<p/>").text(text));
  if (window.createAssignmentModal) {
    createAssignmentModal = explain("Add an assignment", "In the course folder, run: spingrade new NAME");
    AssignmentUI.prototype.openModal = explain("Due date", "Due dates are set in course_config.py. One set here would not count.");
  }

  if (window.SubmissionUI) {
    const render = SubmissionUI.prototype.render;
    SubmissionUI.prototype.render = function () {
      render.call(this);
      const { standing, remarks, score, max_score } = this.model.attributes;
      if (!standing) return;
      const colour = { graded: "success", pending: "warning" }[standing] ?? "danger";
      this.$status.empty().append($("<span/>").addClass(`label label-${colour}`).text(standing));
      this.$status.append(remarks.map((remark) => $("<div/>").addClass("small text-muted").text(remark)));
      this.$score.text(`${roundToPrecision(score, 2)} / ${roundToPrecision(max_score, 2)}`);
    };
  }
})();
