"""Why a check failed, and what to try. {place} is a cell and line, where one is known."""

TEXTS = {
    "passed": "Passed. [ko] 통과했습니다.",
    "undefined": "{name} is not defined. Check the spelling of its name, and that its cell is still there."
    " [ko] {name}의 정의를 찾을 수 없습니다. 이름의 철자가 맞는지, 그 셀을 지우지 않았는지 확인해 보세요.",
    "stub": "{name} is not written yet: a placeholder is still there{place}. Replace it with your answer."
    " [ko] {name}의 답이 아직 없습니다. 채워야 할 자리가 그대로 남아 있으니{place} 그 자리에 답을 쓰세요.",
    "raised": "{name} raised {error}{place}{text} [ko] {name} 실행 중 오류가 났습니다{place}. {error}{text}",
    "out_of_time": "{name} ran out of time{place}: the limit is {limit:g} s of CPU time."
    " Look for a loop that never ends, or let numpy do the work of a slow one."
    " [ko] {name} 실행이 제한 시간(CPU 시간 {limit:g}초)을 넘겼습니다{place}."
    " 끝나지 않는 반복문이 없는지 살펴보고, 느린 반복문은 numpy 연산으로 바꿔 보세요.",
    "waited": "{name} ran out of time{place}: it slept or waited for more than {limit:g} s."
    " Remove any sleep(), and anything that waits for something that never comes."
    " [ko] {name} 실행이 {limit:g}초 넘게 멈춰 있어 중단했습니다{place}."
    " sleep()이나 무언가를 끝없이 기다리는 코드를 지우세요.",
    "memory": "{name} ran out of memory{place}: the limit is {limit} MB."
    " Check the sizes of your arrays, and look for a list that grows for ever."
    " [ko] {name} 실행이 메모리 한도({limit} MB)를 넘겼습니다{place}."
    " 배열의 크기를 확인하고, 끝없이 길어지는 리스트가 없는지 살펴보세요.",
    "crashed": "{name} exited or crashed Python{place}."
    " Restart the kernel and run all cells to see whether it stops there, and look for a call that exits."
    " [ko] {name} 실행 중 파이썬이 종료되었습니다{place}."
    " 커널을 다시 시작해 전체 셀을 실행해도 거기서 멈추는지, 프로그램을 끝내는 호출이 있는지 확인해 보세요.",
    "garbled": "{name} interfered with the connection to the grader{place}."
    " Do not write to, or close, files that your code did not open."
    " [ko] {name} 실행이 채점기와의 연결을 망가뜨렸습니다{place}."
    " 직접 열지 않은 파일에 쓰거나 그 파일을 닫지 마세요.",
    "disk": "{name} wrote too much{place}: the limit is {limit} MB and {files} files."
    " Keep results in variables instead."
    " [ko] {name} 실행이 파일 쓰기 한도({limit} MB, {files}개)를 넘겼습니다{place}."
    " 결과는 파일 대신 변수에 담으세요.",
    "too_many_threads": "{name} started too many threads or processes{place}: the limit is {limit}, and each"
    " takes memory. Use a few at a time."
    " [ko] {name} 실행이 스레드나 프로세스를 너무 많이 만들었습니다{place}. 한도는 {limit}개이고, 하나하나가"
    " 메모리를 씁니다. 한 번에 몇 개씩만 쓰세요.",
    "too_large": "{name} gave a result far too large or too deeply nested."
    " Give only what the question asks for."
    " [ko] {name}의 결과가 너무 크거나 너무 깊이 중첩되어 있습니다. 문제에서 요구한 값만 내놓으세요.",
    "not_function": "{name} should be a function, but was given another value{place}."
    " Define it with def, and use a different name for that value."
    " [ko] {name}에는 함수가 있어야 하는데 다른 값이 들어 있습니다{place}."
    " def로 정의하고, 그 값에는 다른 이름을 붙이세요.",
    "no_return": "{name} returned None, which is what a function gives when it has no return."
    " End it with `return` and your result: print() only shows a value."
    " [ko] {name} 함수가 None을 반환했습니다. return이 없는 함수는 None을 반환합니다."
    " print()는 값을 보여 줄 뿐이니, 마지막에 `return`으로 결과를 돌려주세요.",
    "is_none": "{name} is None{place}. Assign the value itself:"
    " print(), and a function without `return`, give None."
    " [ko] {name}의 값이 None입니다{place}."
    " print()나 `return`이 없는 함수는 None을 내놓으니, 값 자체를 대입하세요.",
    "wrong_type": "{name} gave the wrong type: {got}, where numbers are due."
    " [ko] {name}의 결과는 숫자여야 하는데 자료형이 {got}입니다.",
    "ragged": "{name} gave rows of different lengths. Make every row as long as the others."
    " [ko] {name}의 결과에 길이가 서로 다른 행이 있습니다. 모든 행의 길이를 같게 맞추세요.",
    "wrong_shape": "{name} gave the wrong shape: {got}, where {wanted} is due."
    " [ko] {name}의 결과 모양이 틀렸습니다. 필요한 것은 {wanted}, 받은 것은 {got}입니다.",
    "not_finite": "{name} gave a result that is not finite: it holds NaN or infinity."
    " Look for a division by zero, the root or logarithm of a negative number, or an exp() that overflows."
    " [ko] {name}의 결과에 NaN이나 무한대가 들어 있습니다."
    " 0으로 나누거나, 음수의 제곱근이나 로그를 구하거나, exp()의 값이 너무 커지는 곳을 찾아보세요.",
    "off": "{name} is off by between {low} and {high}; the tolerance is {tolerance}."
    " [ko] {name}의 결과가 정답과 {low} 이상 {high} 미만만큼 다릅니다(허용 오차 {tolerance}).",
    "imprecise": "{name} is off by between {low} and {high}; it must be right to {digits} significant digits."
    " [ko] {name}의 결과가 정답과 {low} 이상 {high} 미만만큼 다릅니다."
    " 유효숫자 {digits}자리까지 맞아야 합니다.",
    "inexact": "{name} is off by between {low} and {high}; it must be exact."
    " [ko] {name}의 결과가 정답과 {low} 이상 {high} 미만만큼 다릅니다. 정확히 일치해야 합니다.",
    "did_not_raise": "{name} should have raised {error}."
    " Test for the bad input, and use `raise {error}(...)`."
    " [ko] {name} 호출에서 {error} 오류가 나야 합니다."
    " 잘못된 입력인지 확인해서 `raise {error}(...)`를 실행하세요.",
    "assertion": "{name} did not give the expected result. [ko] {name}의 결과가 기대한 것과 다릅니다.",
    "unlikely": "{name} is further from the true value than chance can explain."
    " Check that it draws as many samples as asked, and from the right distribution."
    " [ko] {name}의 결과가 우연으로 보기에는 참값에서 너무 멉니다."
    " 표본을 요구한 만큼, 올바른 분포에서 뽑는지 확인해 보세요.",
    "too_slow": "{name} took more than {times:g} times as long as the model answer."
    " Look for work that is repeated, and let numpy do the work of a slow loop."
    " [ko] {name} 실행에 모범 답안의 {times:g}배가 넘는 시간이 걸렸습니다."
    " 같은 계산을 되풀이하는 곳이 없는지 살펴보고, 느린 반복문은 numpy 연산으로 바꿔 보세요.",
    "forbidden": "{name} calls {function}, which this question asks you to do without."
    " [ko] {name} 실행 중에 {function} 함수를 호출합니다. 이 문제는 그 함수 없이 풀어야 합니다.",
    "changed_argument": "{name} changed an argument that it was given. Work on a copy."
    " [ko] {name} 실행이 인자로 받은 값을 바꿨습니다. 복사본을 만들어 쓰세요.",
    "no_attribute": "{name} lacks the attribute or method {attribute}."
    " [ko] {name}에 {attribute} 속성이나 메서드가 없습니다.",
    "unhandled": "{name} gave a result that the check could not work with."
    " [ko] {name}의 결과를 검사가 처리하지 못했습니다.",
    "wrong_columns": "{name} gave a table with other columns than the question asks for. Check their names."
    " [ko] {name}의 결과에 있는 열이 문제에서 요구한 것과 다릅니다. 열 이름을 확인해 보세요.",
    "wrong_rows": "{name} gave a table with other rows than the question asks for. Check its index."
    " [ko] {name}의 결과에 있는 행이 문제에서 요구한 것과 다릅니다. 인덱스를 확인해 보세요.",
    "wrong_labels": "{name} gave a table whose rows or columns are not labelled as the question asks."
    " [ko] {name}의 결과에 붙은 행이나 열의 이름이 문제에서 요구한 것과 다릅니다.",
    "misfit": "{name} gave another kind of thing than the question asks for, or one that cannot do all that"
    " it should."
    " Print its type(), and read the question again."
    " [ko] {name}의 결과가 문제에서 요구한 것과 종류가 다르거나, 필요한 기능을 갖추지 못했습니다."
    " 결과의 type()을 출력해 보고 문제를 다시 읽어 보세요.",
    "test_failed": "{test_is} failed{test}{why} [ko] {test_is}를 통과하지 못했습니다{test}{why}",
    "test_raised": "{test_is} stopped with {error}{text} [ko] {test_is}가 오류로 멈췄습니다. {error}{text}",
    "partial": "The test gave {credit:g} of its {points:g} points."
    " [ko] 검사에서 {points:g}점 중 {credit:g}점을 받았습니다.",
    "complained": "The test reported a failure. [ko] 검사가 실패를 알렸습니다.",
    "lied": "{name} gave an object that claims to match whatever it is compared with. That earns nothing."
    " [ko] {name}의 결과가 무엇과 비교해도 맞다고 답하는 객체입니다. 이런 답에는 점수를 주지 않습니다.",
    "not_handed_in": "Its notebook was not handed in. [ko] 이 문항이 든 노트북을 제출하지 않았습니다.",
    "told": "{words} [ko] {words}",
    "no_response": "No response. [ko] 답안이 없습니다.",
    "awaiting": "Waiting for manual grading. [ko] 조교의 채점을 기다리고 있습니다.",
    "by_hand": "Graded by hand. [ko] 조교가 직접 채점했습니다.",
    "hint": "Hint: [ko] 힌트:",
    "held": "This may not be your mistake, so a TA will look at it."
    " [ko] 여러분의 실수가 아닐 수 있어 조교가 확인할 예정입니다.",
}

# Parts of the sentences above.
PARTS = {
    "place": "(cell {cell}, line {line}) [ko] (위에서 {cell}번째 셀의 {line}번째 줄)",
    "defining": "{name} is not defined. [ko] {name}의 정의를 실행하지 못했습니다.",
    "that_cell": "Its cell [ko] 해당 셀",
    "earlier": "{name} depends on code that failed earlier."
    " [ko] {name}의 답은 앞에서 실패한 코드의 영향을 받았습니다.",
    "that_code": "That code [ko] 그 코드",
    "visible_test": "This test [ko] 다음 검사",
    "a_test": "A test [ko] 검사",
    "hidden_test": "A hidden test [ko] 비공개 검사",
    "no_value": " It was given an object where a plain value is due."
    " [ko] 보통의 값이 필요한 곳에 다른 객체가 들어왔습니다.",
    "no_array": " It was given one number, or none, where several are due."
    " [ko] 숫자가 여러 개 필요한 곳에 하나만 들어왔거나 하나도 없습니다.",
    "one_number": "one number [ko] 숫자 하나",
    "numbers": "a list of length {0} [ko] 길이가 {0}인 리스트",
    "table": "a table of {0} by {1} [ko] {0}행 {1}열의 표",
    "array": "an array of shape {shape} [ko] 모양이 {shape}인 배열",
    "other_shape": "another shape [ko] 이와 다른 모양",
    "other_type": "another kind of object [ko] 다른 종류의 객체",
}

_WORK_IT_OUT = (
    "Work out a small case by hand, and compare it with your code step by step."
    " [ko] 간단한 경우를 손으로 계산해 보고, 코드의 중간 결과와 차례로 비교해 보세요."
)
_MEND_INDENT = (
    "Indent the lines of one block alike, with spaces only."
    " [ko] 같은 블록의 줄은 스페이스만 써서 똑같이 들여쓰세요."
)
_MEND_IMPORT = (
    "Check the spelling, and use only the libraries that the course provides."
    " [ko] 철자를 확인하고, 수업에서 제공하는 라이브러리만 쓰세요."
)

# By the kind of message, then by the error's class or the result's type, with "" for any other.
ADVICE = {
    **{kind: {"": _WORK_IT_OUT} for kind in ("off", "imprecise", "inexact", "assertion")},
    "wrong_shape": {
        "": "Print np.shape() of your result, and compare it with what the question asks for."
        " [ko] 결과의 np.shape()를 출력해서 문제에서 요구한 모양과 비교해 보세요.",
        "()": "Take the number out of its brackets, or sum or average if there are several."
        " [ko] 대괄호 안의 숫자를 꺼내세요. 값이 여러 개라면 합이나 평균을 빠뜨리지 않았는지 살펴보세요.",
    },
    "wrong_type": {
        "": "Turn it into a number, or a list or array of numbers."
        " [ko] 숫자나, 숫자를 담은 리스트 또는 배열로 바꾸세요.",
        "str": "Give the number itself, without quotation marks or formatting."
        " [ko] 따옴표나 서식 없이 숫자 자체를 내놓으세요.",
        "bool": "A comparison gives True or False: give the number instead."
        " [ko] 비교식의 결과는 True나 False입니다. 숫자를 내놓으세요.",
        "function": "Call the function, with brackets, to get its result."
        " [ko] 괄호를 붙여 함수를 호출해야 결과가 나옵니다.",
    },
    "raised": {
        "": "Restart the kernel, run all cells, and try that line with an input of your own."
        " [ko] 커널을 다시 시작해 전체 셀을 실행하고, 그 줄에 직접 만든 입력을 넣어 보세요.",
        "NameError": "Check the spelling, and that a cell above defines the name."
        " Restart the kernel and run all cells to be sure."
        " [ko] 철자가 맞는지, 위쪽 셀에서 그 이름을 정의했는지 확인하세요."
        " 커널을 다시 시작하고 전체 셀을 실행해 보면 확실합니다.",
        "UnboundLocalError": "Give the variable a value inside the function before you use it, on every path."
        " [ko] 어느 경우에나 함수 안에서 그 변수에 값을 먼저 넣은 뒤에 쓰세요.",
        "SyntaxError": "Look for a missing bracket, colon or quotation mark on that line or the one above."
        " None of that cell could run."
        " [ko] 그 줄이나 바로 윗줄에 빠진 괄호, 콜론, 따옴표가 없는지 살펴보세요."
        " 그 셀은 전혀 실행되지 않았습니다.",
        "IndentationError": _MEND_INDENT,
        "TabError": _MEND_INDENT,
        "TypeError": "Check the kinds of value on that line,"
        " and that each function gets the arguments it expects."
        " [ko] 그 줄에 쓰인 값의 자료형과, 함수에 넘긴 인자의 개수가 맞는지 확인해 보세요.",
        "ValueError": "Print the values on that line, and their shapes if they are arrays."
        " [ko] 그 줄에 쓰인 값을 출력해 보세요. 배열이라면 모양도 확인해 보세요.",
        "IndexError": "Indices run from 0 to the length less one. Take sizes from the input, since they vary."
        " [ko] 인덱스는 0부터 길이보다 1 작은 수까지입니다. 크기는 매번 달라지니 입력에서 구해 쓰세요.",
        "KeyError": "Print the keys that exist, and compare them with the one you ask for."
        " [ko] 실제로 있는 키를 출력해서 찾으려는 키와 비교해 보세요.",
        "AttributeError": "Check the spelling after the dot, and the type of what stands before it."
        " [ko] 점 뒤의 철자와 점 앞에 있는 값의 자료형을 확인해 보세요.",
        "ZeroDivisionError": "Find the input that makes the divisor zero, and handle it apart."
        " [ko] 어떤 입력에서 분모가 0이 되는지 찾아 그 경우를 따로 처리하세요.",
        "RecursionError": "A function calls itself without end: give it a case in which it stops."
        " [ko] 함수가 자기 자신을 끝없이 호출합니다. 멈추는 조건을 넣으세요.",
        "SystemExit": "Remove exit(): use `return` to leave a function."
        " [ko] exit()를 지우세요. 함수를 끝낼 때는 `return`을 씁니다.",
        "ModuleNotFoundError": _MEND_IMPORT,
        "ImportError": _MEND_IMPORT,
        "FileNotFoundError": "Keep the file beside the notebook, open it by its name alone,"
        " and hand it in too."
        " [ko] 파일을 노트북과 같은 폴더에 두고 파일 이름만으로 여세요."
        " 제출할 때는 그 파일도 함께 내야 합니다.",
        "PermissionError": "Graded code cannot use the network, other processes or files outside its folder:"
        " do without them."
        " [ko] 채점할 때는 네트워크, 별도의 프로세스,"
        " 작업 폴더 밖의 파일을 쓸 수 없으니 이것들 없이 풀어 보세요.",
    },
}
