"""What is said of a submission as a whole: to the student, and to the staff."""

TEXTS = {
    # Why a submission is unreadable
    "no_files": "The submission holds no file. [ko] 제출물에 파일이 없습니다.",
    "empty_file": "{file} is empty. [ko] {file} 파일이 비어 있습니다.",
    "truncated": "{file} is truncated or damaged: it is not complete JSON."
    " [ko] {file} 파일이 중간에 잘렸거나 손상되었습니다.",
    "not_utf8": "{file} is damaged or was saved in an encoding other than UTF-8."
    " [ko] {file} 파일이 손상되었거나 UTF-8이 아닌 인코딩으로 저장되었습니다.",
    "not_notebook": "{file} is not a Jupyter notebook. [ko] {file} 파일은 주피터 노트북이 아닙니다.",
    "no_cells": "{file} has no cells. [ko] {file} 파일에 셀이 하나도 없습니다.",
    "damaged_cell": "Cell {cell} of {file} is damaged. [ko] {file} 파일의 {cell}번째 셀이 손상되었습니다.",
    "too_many_cells": "{file} has more than {limit} cells. [ko] {file} 파일의 셀이 {limit}개를 넘습니다.",
    "too_much_code": "{file} has more than {limit} characters of code, or {lines} lines."
    " [ko] {file} 파일의 코드가 {limit}자 또는 {lines}줄을 넘습니다.",
    "too_big": "The submission is larger than {limit} MB or {files} files."
    " [ko] 제출물이 한도({limit} MB, 파일 {files}개)를 넘습니다.",
    "cannot_open": "{file} cannot be opened: {text} [ko] {file} 파일을 열 수 없습니다: {text}",
    "not_collected": "The files could not be taken out of the download: {text}."
    " [ko] 내려받은 압축 파일에서 제출물을 꺼낼 수 없습니다({text}).",
    "other_assignment": "{file} defines none of this assignment's answers; it may belong to another."
    " [ko] {file} 파일에 이 과제의 답이 하나도 없습니다. 다른 과제의 노트북일 수 있습니다.",
    "never_finished": "{file} did not finish running in {limit:g} s."
    " [ko] {file} 파일의 실행이 {limit:g}초 안에 끝나지 않았습니다.",
    # Notes on a graded submission
    "chose": "Of several notebooks, {file} was graded, as it answers the most. Not graded: {others}."
    " [ko] 노트북이 여러 개여서 답이 가장 많은 {file} 파일을 채점했습니다. 채점하지 않은 파일: {others}.",
    "tied": "Several different notebooks answer equally much; {file} was graded. Not graded: {others}."
    " [ko] 답의 수가 같은 노트북이 여러 개여서 {file} 파일을 채점했습니다. 채점하지 않은 파일: {others}.",
    "absent": "{file} is not among the files handed in. [ko] 제출한 파일 중에 {file} 노트북이 없습니다.",
    "seems_foreign": "{file} looks like the notebook of another assignment."
    " [ko] {file} 파일은 다른 과제의 노트북으로 보입니다.",
    "revived": "Cell {cell} is not a code cell, but holds an answer and was run."
    " [ko] {cell}번째 셀은 코드 셀이 아니지만 답이 들어 있어 실행했습니다.",
    "resolved_path": "A path to {file} does not exist here,"
    " so the file that came with the assignment was used."
    " [ko] {file} 파일을 가리키는 경로가 여기에는 없어서, 과제와 함께 배포한 파일을 사용했습니다.",
    "untouched": "None of the answers in {file} is filled in. Is this the right file, and was it saved?"
    " [ko] {file} 파일에는 채운 답이 하나도 없습니다. 제출하려던 파일이 맞는지, 저장은 했는지 확인해 보세요.",
    # Notes for the staff
    "withdrawn": "was graded before, but is no longer in submitted/"
    " [ko] 전에 채점했으나 지금은 submitted/ 폴더에 없습니다",
    "ungraded": "not graded yet; run `spingrade grade`"
    " [ko] 아직 채점하지 않았습니다. `spingrade grade`를 실행하세요",
    "stale": "the submission or the checks changed since it was graded; run `spingrade grade`"
    " [ko] 채점한 뒤에 제출물이나 검사가 바뀌었습니다. `spingrade grade`를 실행하세요",
    "fault": "{fault} [ko] 검사나 채점기에 문제가 있습니다. 원인은 `spingrade grade`가 알려 줍니다",
    "needs_marking": "waiting for manual grading [ko] 직접 채점해야 할 문항이 남아 있습니다",
    "unconfined": "graded without the sandbox [ko] 샌드박스 없이 채점했습니다",
    "unconfirmed": "manual scores date from an earlier attempt; confirm: {items}"
    " [ko] 이전 제출물에 매긴 점수이니 확인해 주세요: {items}",
    "retired": "manual work on removed items is kept but not counted: {items}"
    " [ko] 삭제된 문항에 매긴 점수는 보관만 하고 합산하지 않습니다: {items}",
    "old_override": "the override was set before this attempt arrived; set it again or clear it"
    " [ko] 이번 제출물이 오기 전에 정한 점수입니다. 다시 정하거나 지워 주세요",
    "bad_time": "timestamp.txt: {fault}"
    " [ko] timestamp.txt의 시각을 읽을 수 없습니다. 2027-03-15 23:59처럼 적어 주세요",
    "flagged_late": "{source} flags it late but gives no time, so no penalty was applied"
    " [ko] {source}에 지각으로 표시되어 있으나 제출 시각을 알 수 없어 감점하지 않았습니다",
    "untimed": "no submission time is known, so no penalty was applied"
    " [ko] 제출 시각을 알 수 없어 감점하지 않았습니다",
    "broke_down": "lost points to a crash or to a limit on time, memory or disk"
    " [ko] 파이썬이 종료되거나 시간·메모리·디스크 한도를 넘겨 점수를 잃었습니다",
    "listed_submitted": "the worksheet shows a submission that has not been collected; download the"
    " submissions again"
    " [ko] 워크시트에는 제출한 것으로 나오지만 아직 수합하지 않았습니다. 제출물을 다시 내려받으세요",
    "listed_reopened": "the submission was reopened, and its earlier attempt is not in the download;"
    " fetch that from Moodle and collect it with --student"
    " [ko] 제출이 다시 열려서 이전 제출물이 압축 파일에 없습니다. 무들에서 따로 받아 --student로 수합하세요",
    "lone_member": "this seems to be the work of the group {what}, whose other members are not known;"
    " import the list of groups with `spingrade roster` and collect again"
    " [ko] {what} 모둠의 제출물로 보이나 다른 구성원을 알 수 없습니다."
    " `spingrade roster`로 모둠 명단을 가져온 뒤 다시 수합하세요",
    "other_key": "this folder bears another name of {what},"
    " who gets no score from it; collect it with --student"
    " [ko] 폴더 이름이 {what} 학생의 다른 아이디여서 그 학생의 점수로 들어가지 않습니다."
    " --student로 다시 수합하세요",
    "beaten": "{what} was set to {score:g} by hand, but the checks now give {automatic:g}"
    " [ko] 직접 매긴 점수({what})는 {score:g}점이지만 지금 검사 결과는 {automatic:g}점입니다",
    "rescaled": "{what} was set to {score:g} when it was out of {was:g}; it is now out of {most:g}"
    " [ko] {was:g}점 만점일 때 {score:g}점을 매겼으나({what}) 지금은 {most:g}점 만점입니다",
    "above_maximum": "{score:g} is above the maximum of {most:g}"
    " [ko] {score:g}점은 만점({most:g}점)을 넘습니다",
    "asks": "asks for a regrade of {items}; answer on the site [ko] 재채점을 요청했습니다({items})."
    " 사이트에서 답해 주세요",
    "accepted": "was held, and accepted at this score [ko] 보류했다가 이 점수로 확정했습니다",
}

# Why work is held. Each follows its subject, "7 students" or "the student", with {s} to make the verb agree.
HOLDS = {
    "held_module": "import{s} {what}, which is not installed here."
    " Install it beside spingrade and run `spingrade grade`"
    " [ko] 여기에 없는 {what} 모듈을 가져옵니다."
    " spingrade와 같은 환경에 설치하고 `spingrade grade`를 실행하세요",
    "held_colab": "rel{ies} on Colab, which is not available here"
    " [ko] 여기서는 쓸 수 없는 코랩 기능을 씁니다",
    "held_library": "need{s} a library that fails to load here: {what}"
    " [ko] 필요한 라이브러리를 여기서 불러올 수 없습니다",
    "held_version": "use{s} {what}, which some versions have but the one installed here does not"
    " [ko] 다른 버전에는 있지만 여기에 설치된 버전에는 없는 {what} 기능을 씁니다",
    "held_syntax": "use{s} syntax from Python {what}."
    " Install spingrade on that version and run `spingrade grade`"
    " [ko] 파이썬 {what}부터 쓸 수 있는 문법을 씁니다."
    " 그 버전에 spingrade를 설치하고 `spingrade grade`를 실행하세요",
    "held_process": "start{s} a process, which only the sandbox with namespaces allows"
    " [ko] 네임스페이스 샌드박스에서만 허용되는 별도의 프로세스를 씁니다",
    "held_command": "run{s} a command that fails here: {what}"
    " [ko] 여기서는 실패하는 명령을 실행합니다: {what}",
    "held_crash": "run{s} code that crashed here ({what}) [ko] 실행하던 코드가 비정상 종료되었습니다({what})",
    "held_hardware": "seem{s} to need a GPU or other hardware that is not here ({what})"
    " [ko] GPU처럼 여기에 없는 장치가 필요한 것으로 보입니다({what})",
    "held_callback": "hand{s} a function of the checks' to another process, from which it cannot be called"
    " [ko] 검사가 넘겨준 함수를 다른 프로세스로 보내는데, 거기서는 그 함수를 호출할 수 없습니다",
    "held_network": "use{s} the network, which the sandbox refuses"
    " [ko] 샌드박스가 허용하지 않는 네트워크를 씁니다",
    "held_refused": "need{s} access that the sandbox refuses ({what})"
    " [ko] 샌드박스가 허용하지 않는 접근을 합니다({what})",
    "held_call": "make{s} a system call that the sandbox refuses"
    " [ko] 샌드박스가 허용하지 않는 시스템 호출을 합니다",
    "held_shell": "rel{ies} on a shell command, which the sandbox does not run: {what}"
    " [ko] 샌드박스에서는 실행되지 않는 셸 명령을 씁니다: {what}",
    "held_input": "ask{s} for input(), which nobody answers here"
    " [ko] 여기서는 답해 줄 사람이 없는 input()을 씁니다",
    "held_uncopied": "gave a result too large or too unusual to be copied out of the sandbox"
    " [ko] 결과가 너무 크거나 특이해서 샌드박스 밖으로 복사할 수 없습니다",
    "held_object": "gave an object that compares itself, where the model answer gives a plain value"
    " [ko] 모범 답안은 보통의 값을 내놓는 곳에서, 비교를 스스로 하는 객체를 내놓았습니다",
    "held_unhandled": "gave a result on which a check broke: {what}"
    " [ko] 검사가 처리하지 못하는 결과를 내놓았습니다: {what}",
    "held_argument": "changes an argument of {what}, and the check does not show whether that is allowed"
    " [ko] {what}의 인자를 바꾸는데, 그래도 되는지 검사만으로는 알 수 없습니다",
    "held_rewritten": "compiles a function of a test cell, which the grader had rewritten"
    " [ko] 채점기가 고쳐 쓴 테스트 셀의 함수를 컴파일합니다",
    "held_suspect": "wrote an __eq__ by which some object equals anything at all"
    " [ko] 어떤 객체가 무엇과도 같다고 답하는 __eq__를 작성했습니다",
    "held_credit": "got partial credit below 0 or above the points of the test cell"
    " [ko] 검사 셀이 계산한 부분 점수가 0보다 작거나 배점보다 큽니다",
    "held_damaged": "handed in {what}, which cannot be read and may be the missing notebook"
    " [ko] 읽을 수 없는 {what} 파일이 빠진 노트북일 수 있습니다",
    "held_path": "open{s} {what}, a path that may work on their own computer"
    " [ko] 학생의 컴퓨터에서는 열렸을 수 있는 경로({what})를 씁니다",
    "held_replaced": "changed {what}, and would score more with that copy than with the released one,"
    " which was used"
    " [ko] 배포한 {what} 파일을 고쳤습니다. 원본으로 채점했으나 고친 파일로는 점수가 더 높습니다",
    "held_unread": "may have answers in {what}, which was not run"
    " [ko] 실행하지 않은 {what} 파일에 답이 있을 수 있습니다",
    "held_text": "may have answers in cell {what}, as text that was not run"
    " [ko] 위에서 {what}번째 셀에 답이 코드가 아닌 글로 들어 있을 수 있습니다",
    "held_draft": "left a draft, and did not submit it [ko] 초안만 올리고 제출하지는 않았습니다",
    "held_reopened": "had the submission reopened, and handed in nothing since"
    " [ko] 제출이 다시 열린 뒤로 새로 낸 것이 없습니다",
    "held_removed": "show{s} no submission in the worksheet:"
    " it was removed, or the worksheet is older than the download"
    " [ko] 워크시트에는 제출물이 없습니다. 제출을 취소했거나, 워크시트가 압축 파일보다 오래된 것입니다",
    "held_late": "handed in late, says the LMS, which gives no time"
    " [ko] LMS에 지각으로 표시되어 있으나 제출 시각이 없습니다",
    "held_no_time": "handed in at a time that cannot be read in the worksheet"
    " [ko] 워크시트에 적힌 제출 시각을 읽을 수 없습니다",
    "held_old_sheet": "handed in after the worksheet was downloaded. Import a new one with `spingrade roster`"
    " [ko] 워크시트를 내려받은 뒤에 제출했습니다. 새 워크시트를 `spingrade roster`로 가져오세요",
    "held_clock": "would lose another share by Moodle's deadline than by ours."
    " Compare `due` and `timezone` in"
    " course_config.py with Moodle's, or give the worksheet's zone with `spingrade roster --timezone`"
    " [ko] 무들의 마감으로 따진 감점과 여기서 따진 감점이 다릅니다. course_config.py의 `due`와 `timezone`을"
    " 무들과 비교하거나, `spingrade roster --timezone`으로 워크시트의 시간대를 알려 주세요",
    "held_extension": "handed in late, and may be the unknown {what} who has an extension."
    " Import a list that gives that key, such as Moodle's gradebook export"
    " [ko] 늦게 제출했는데, 기한을 연장받은 {what} 학생일 수 있습니다."
    " 무들 성적부처럼 그 번호가 든 명단을 가져오세요",
    "held_maximum": "now stand{s} at {what}, since the points were lowered after that score was given by hand"
    " [ko] 직접 점수를 매긴 뒤 배점이 낮아져 {what}점이 되었습니다",
    "held_override": "got an override for work that has since been withdrawn or moved."
    " Clear it, or set it again"
    " [ko] 직접 점수를 정한 제출물이 그 뒤에 철회되었거나 다른 학생에게 옮겨졌습니다."
    " 그 점수를 지우거나 다시 정하세요",
    "held_trimmed": "handed in more than the limit, so some files were left out"
    " [ko] 제출물이 한도를 넘어 일부 파일을 뺐습니다",
    "held_download": "got this work from a download that another has since undone,"
    " and that may have been the wrong one"
    " [ko] 나중에 다른 파일로 바로잡은 압축 파일에서 온 제출물이어서, 잘못 들어온 것일 수 있습니다",
    "held_foreign": "may have handed in the notebook of another assignment"
    " [ko] 다른 과제의 노트북으로 보입니다",
}
