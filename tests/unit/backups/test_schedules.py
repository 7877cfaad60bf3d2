import itertools
import re
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from cronsim import CronSim

from kubewright.spec import schedules
from tests.unit.spec.samples import LOCAL, loaded, refusal


@pytest.mark.parametrize(
    ("schedule", "lines"),
    [
        ("0 */6 * * *", ["*-*-* 00,06,12,18:00:00 UTC"]),
        ("@hourly", ["*-*-* *:00:00 UTC"]),
        ("@daily", ["*-*-* 00:00:00 UTC"]),
        ("@weekly", ["Sun *-*-* 00:00:00 UTC"]),
        ("@monthly", ["*-*-01 00:00:00 UTC"]),
        ("5 4 * jul wed,7", ["Wed,Sun *-07-* 04:05:00 UTC"]),
        ("30 2 1,15 * fri", ["*-*-01,15 02:30:00 UTC", "Fri *-*-* 02:30:00 UTC"]),
        ("30 2 */15 * fri", ["Fri *-*-01,16,31 02:30:00 UTC"]),
    ],
)
def test_cron_in_systemds_words(schedule, lines):
    assert schedules.on_calendar(schedule) == lines


def matches(line, day):
    weekdays, months, days = re.fullmatch(r"(?:(\S+) )?\*-(\S+)-(\S+) 00:00:00 UTC", line).groups("*")
    pairs = zip((weekdays, months, days), day.strftime("%a %m %d").split(), strict=True)
    return all(allowed == "*" or value in allowed.split(",") for allowed, value in pairs)


@pytest.mark.parametrize("weekday", ["*", "0", "5-7", "*/2", "0-6"])
def test_the_timer_fires_on_the_days_that_cron_would(weekday):
    year = [date(2028, 1, 1) + timedelta(days) for days in range(366)]
    for day, month in itertools.product(["*", "29", "*/10", "1-31"], ["2-4"]):
        schedule = f"0 0 {day} {month} {weekday}"
        runs = itertools.takewhile(lambda run: run.year == 2028, CronSim(schedule, datetime(2027, 12, 31, 1)))
        lines = schedules.on_calendar(schedule)
        assert [item for item in year if any(matches(line, item) for line in lines)] == [run.date() for run in runs]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("", "five fields"),
        ("@reboot", "five fields"),
        ("0 0 0 * * *", "five fields"),
        ("60 * * * *", "wrong minute"),
        ("0 */0 * * *", "wrong hour"),
        ("0 0 30 2 *", "wrong day of month"),
        ("0 0 * * 1;reboot", "wrong day of week"),
        ("9" * 5000 + " * * * *", "wrong number"),
        ("0 0 L * *", "plain cron lacks"),
        ("0 0 * * 1#2/2", "plain cron lacks"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_schedule_is_refused_at_its_line(tmp_path, schedule, message):
    [problem] = refusal(tmp_path, f'{LOCAL}backups: {{schedule: "{schedule}"}}\n').problems
    assert (problem.line, problem.key) == (8, "backups.schedule")
    assert message in problem.message


def test_a_good_schedule_loads(tmp_path):
    loaded(tmp_path, LOCAL + 'backups: {schedule: " 0  */6 * * * "}\n')


def test_the_previous_run_is_in_utc():
    now = datetime(2026, 3, 1, 8, 30, tzinfo=timezone(timedelta(hours=9)))
    assert schedules.previous_run("0 */6 * * *", now) == datetime(2026, 2, 28, 18, tzinfo=UTC)
