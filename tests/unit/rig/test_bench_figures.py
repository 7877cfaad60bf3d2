import itertools

import pytest

from tests.bench.figures import in_turns, ratio_row


def test_the_sides_take_turns_to_go_first_and_keep_their_place_in_a_pair():
    clock = itertools.count()
    assert in_turns(lambda: f"ours {next(clock)}", lambda: f"theirs {next(clock)}", 3) == [
        ("ours 0", "theirs 1"),
        ("ours 3", "theirs 2"),
        ("ours 4", "theirs 5"),
    ]


@pytest.mark.parametrize(("limit", "verdict"), [(0.5, "met"), (0.49, "MISSED")])
def test_a_row_is_judged_by_the_median_of_each_round_s_ratio(capsys, limit, verdict):
    ratio_row("Building", [(1, 4), (6, 12), (9, 10)], limit)
    assert capsys.readouterr().out.splitlines() == [
        "Building",
        "    ratio 0.50 (0.25 to 0.90): 6.00 (1.00 to 9.00) s against 10.00 (4.00 to 12.00) s, 3 rounds",
        f"    target: at most {limit}, {verdict}",
    ]
