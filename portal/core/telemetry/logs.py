"""One JSON object a line on standard error, from our code and from libraries alike."""

import json
import logging
import re
import sys
import traceback
from uuid import UUID

import psycopg
import structlog
from structlog.typing import EventDict, ExcInfo, Processor, WrappedLogger

from portal.core.db.session import first_line
from portal.core.telemetry.tracing import current_trace

# Ten or more digits, perhaps punctuated, that are not part of a UUID or a trace id.
_ID_OR_PHONE = re.compile(
    r"(?P<id>\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b|\d{4}-\d\d-\d\d[T ]\d\d:)"
    r"|\+?\d(?:[ \u00a0\u202f()\u2010-\u2015-]{0,3}\d){9,}"
)
_STAMPS = {"level", "timestamp", "trace_id"}  # added here, so they hold no phone
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def configure_logs(level: str = "info") -> None:
    enrich: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(_format_exception),
        _add_trace_id,
    ]
    structlog.configure(
        processors=[*enrich, _render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name, *enrich], processor=_render
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # Both report each retry or skipped tick; the jobs log what an operator needs to know.
    logging.getLogger("authlib").setLevel(logging.WARNING)  # its debug lines quote tokens
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)


def mask_phones(text: str) -> str:
    """Masks any phone in a text, since exception messages quote values we never chose to log."""
    return _ID_OR_PHONE.sub(_mask, text)


def _mask(match: re.Match[str]) -> str:
    if match["id"]:
        return match[0]
    digits = re.sub(r"\D", "", match[0])
    return f"+{digits[0]}***{digits[-4:]}"


def _format_exception(exc_info: ExcInfo) -> str:
    """The traceback, without the row that PostgreSQL quotes, which may hold a name or a code."""
    text = "".join(traceback.format_exception(*exc_info)).rstrip()
    error: BaseException | None = exc_info[1]
    while error:
        if isinstance(error, psycopg.Error):
            text = text.replace(str(error), first_line(error))
        error = error.__context__
    return text


def _add_trace_id(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    if trace_id := current_trace().id:
        event["trace_id"] = trace_id
    return event


def _render(logger: WrappedLogger, method: str, event: EventDict) -> str:
    return _to_json(
        {key: value if key in _STAMPS else _safe(value) for key, value in event.items()}
    )


def _safe(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return str(value) if isinstance(value, UUID) else mask_phones(str(value))
