"""Cron schedules, in UTC: checked, and put in systemd's words."""

import re
from collections.abc import Set
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from kubewright.errors import InputError
from kubewright.spec.problems import quoted

if TYPE_CHECKING:
    from cronsim import CronSim

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_WEEKDAYS = {1: "Mon", 2: "Tue", 3: "Wed", 4: "Thu", 5: "Fri", 6: "Sat", 0: "Sun"}
_ALLOWED = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31 that the month has",
    "month": "1 to 12 or jan to dec",
    "day-of-week": "0 to 7 or sun to sat",
}
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def _runs_before(schedule: str, moment: datetime) -> "CronSim":
    from cronsim import CronSim, CronSimError

    fields = _SHORTHANDS.get(schedule.lower(), schedule).upper().split()
    if len(fields) != 5:
        fix = f'Write minute, hour, day, month and weekday, like "0 */6 * * *", or one of {", ".join(_SHORTHANDS)}.'
        raise InputError(f"{quoted(schedule)} is not a schedule of five fields.", fix=fix)
    if re.search("[LW]", fields[2]) or re.search("[L#]", fields[4]):
        what = f"{quoted(schedule)} uses L, W or #, which plain cron lacks."
        raise InputError(what, fix="Name the days with numbers, lists, ranges and steps.")
    try:
        return CronSim(" ".join(fields), moment, reverse=True)
    except (CronSimError, ValueError) as error:
        field = str(error).removeprefix("Bad ")
        field, allowed = (field, _ALLOWED[field]) if field in _ALLOWED else ("number", "smaller numbers")
        fix = f"Use {allowed}, alone or as in *, 1,3 or 1-5 or */2."
        raise InputError(f"{quoted(schedule)} has a wrong {field.replace('-', ' ')}.", fix=fix) from None


def _listed(numbers: Set[int], of: int) -> str:
    return "*" if len(numbers) == of else ",".join(f"{number:02}" for number in sorted(numbers))


def on_calendar(schedule: str) -> list[str]:
    """The values of a timer's `OnCalendar=` lines. It fires when any of them matches."""
    cron = _runs_before(schedule, _ANY_TIME)
    names = [name for number, name in _WEEKDAYS.items() if {number, number or 7} & cron.weekdays]
    weekdays = "" if len(names) == 7 else ",".join(names) + " "
    days = _listed(cron.days, 31)
    time = f"{_listed(cron.hours, 24)}:{_listed(cron.minutes, 60)}:00 UTC"
    # When both kinds of day are given, cron takes either, and systemd only both.
    dates = [(weekdays, days)] if cron.day_and else [("", days), (weekdays, "*")]
    return [f"{weekday}*-{_listed(cron.months, 12)}-{day} {time}" for weekday, day in dates]


def previous_run(schedule: str, now: datetime) -> datetime:
    """The last time before `now` that it was due."""
    return next(_runs_before(schedule, now.astimezone(UTC)))
