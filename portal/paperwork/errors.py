"""Refusals about documents and receipts."""

from collections.abc import Iterable
from uuid import UUID

from portal.core.errors import ConcurrencyConflict, Fault, Forbidden, Refusal
from portal.core.i18n import N_


class DocumentNotFound(Refusal):
    code = "IDENTITY_DOCUMENT_NOT_FOUND"
    status = 404
    message = N_("Document not found")


class NewerVersionPublished(ConcurrencyConflict):
    message = N_(
        "Another version was published meanwhile, so this one was not. Read that one first"
    )


class DocumentsRequired(Refusal):
    code = "IDENTITY_DOCUMENTS_REQUIRED"
    status = 409
    message = N_("To go on, read each required document and tick its box")

    def __init__(self, version_ids: Iterable[UUID], faults: Iterable[Fault] = ()) -> None:
        self.version_ids = list(version_ids)
        self.faults = list(faults)  # of the answers, so that a page shows everything at once

    def extras(self) -> dict[str, object]:
        return {"requiredVersionIds": [str(id_) for id_ in self.version_ids]}


class DocumentsChanged(DocumentsRequired):
    message = N_("A document changed while you were reading. Read it as it is now")


class PhoneReportedLost(Forbidden):
    message = N_("Your phone is reported lost. You can do this once you have a new number")


class ReceiptNotFound(Refusal):
    code = "IDENTITY_RECEIPT_NOT_FOUND"
    status = 404
    message = N_("Receipt not found")


class NotAConsent(Refusal):
    code = "IDENTITY_RECEIPT_NOT_A_CONSENT"
    status = 409
    message = N_("Only a consent can be withdrawn. To end an agreement, speak to the company")
