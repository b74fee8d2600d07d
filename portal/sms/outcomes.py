"""What can become of an SMS, and why."""

import enum


class SmsStatus(enum.StrEnum):
    QUEUED = "Queued"
    SENT = "Sent"
    DELIVERED = "Delivered"
    FAILED = "Failed"
    UNKNOWN = "Unknown"  # it may or may not have left
    CANCELLED = "Cancelled"


class Channel(enum.StrEnum):
    SMS = "sms"
    TELEGRAM = "telegram"  # for codes
    CALL = "call"  # the person calls us, and nothing is sent


class Reason(enum.StrEnum):
    # Why it failed, as far as providers tell.
    BAD_NUMBER = "BadNumber"
    UNREACHABLE = "Unreachable"  # switched off or out of coverage until the SMS lapsed
    BLOCKED = "Blocked"  # the recipient or their operator refuses this sender
    NUMBER_LIMIT = "NumberLimit"  # the provider takes no more for this number today
    SENDER = "Sender"  # our account may not send to this operator or country
    NO_PROVIDER = "NoProvider"  # a public portal only wrote it to a file
    REJECTED = "Rejected"  # for any other cause

    # Why we held it back or dropped it.
    ENDED = "Ended"
    STALE = "Stale"
    SUSPENDED = "Suspended"  # only in stored rows: such an SMS now waits as PAUSED
    WRONG_PERSON = "WrongPerson"
    OPTED_OUT = "OptedOut"
    REMINDERS_OFF = "RemindersOff"
    NIGHT = "Night"
    THREE_A_DAY = "ThreeADay"
    ALLOWANCE_USED = "AllowanceUsed"
    DAY_USED = "DayUsed"
    PAUSED = "Paused"
    RETRYING = "Retrying"
