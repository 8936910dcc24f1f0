"""What the site says of an upload."""

TEXTS = {
    "closed": "This assignment is closed, so the file was not taken. Ask your TA if you need more time."
    " [ko] 제출이 마감되어 파일을 받지 않았습니다. 시간이 더 필요하면 조교에게 문의하세요.",
    "not_stored": "The file could not be stored, so it has NOT been handed in. Try again in a minute,"
    " and tell"
    " your TA if this goes on."
    " [ko] 파일을 저장하지 못해 제출되지 않았습니다. 잠시 뒤 다시 시도하고,"
    " 계속 안 되면 조교에게 알려 주세요.",
    "would_be_late": "This upload is late. It would replace your earlier attempt,"
    " and cost {percent:g}% of the"
    " assignment's points."
    " [ko] 마감이 지난 제출입니다. 이전 제출물을 대신하게 되며, 만점의 {percent:g}%가 감점됩니다.",
    "until_published": "Verdicts for this assignment appear once the staff publish them."
    " [ko] 이 과제의 채점 결과는 담당자가 공개한 뒤에 볼 수 있습니다.",
    "past_allowance": "You had used that day's verdicts. This upload counts like any other,"
    " and if it is still"
    " your last one, its verdict appears the next day or when the staff publish."
    " [ko] 그날 볼 수 있는 채점 결과를 모두 쓴 뒤의 제출입니다. 제출은 똑같이 인정되며, 이것이 마지막 제출로"
    " 남으면 다음 날이나 담당자가 공개한 뒤에 결과를 볼 수 있습니다.",
    "our_fault": "Your work is stored, but a fault on our side kept it from being checked."
    " You need do nothing."
    " [ko] 제출물은 잘 저장되었으나 채점기의 문제로 검사하지 못했습니다. 따로 하실 일은 없습니다.",
}
