"""A published version, for anyone who has its address."""

from uuid import UUID

from flask import Blueprint, Response, render_template
from flask.typing import ResponseReturnValue

from portal.companies.models import CompanyInfo
from portal.core.db.session import transaction
from portal.paperwork.models import LINK_PATH, DocumentVersion
from portal.paperwork.queries import current_versions, read_version
from portal.web.shared.visitor import visitor

bp = Blueprint("documents", __name__, url_prefix=LINK_PATH)


@bp.get("/<id:version_id>")
def show(version_id: UUID) -> ResponseReturnValue:
    version, company = _read(version_id)
    if version.is_pdf:
        return as_a_download(version)
    return render_template("paperwork/document.html", version=version, publisher=company)


@bp.get("/<id:version_id>/file")
def file(version_id: UUID) -> Response:
    return as_a_download(_read(version_id)[0])


@bp.app_template_global()
def portals_documents() -> list[DocumentVersion]:
    with transaction():
        return list(current_versions(None))


def as_a_download(version: DocumentVersion) -> Response:
    """The bytes that were hashed. A browser saves them, and would run nothing if it showed them."""
    headers = {
        "Content-Disposition": f"attachment; filename={version.file_name}",
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    }
    mimetype = "application/pdf" if version.is_pdf else "text/plain"
    return Response(version.content, mimetype=mimetype, headers=headers)


def _read(version_id: UUID) -> tuple[DocumentVersion, CompanyInfo | None]:
    user = visitor()
    with transaction():
        return read_version(version_id, user.id if user else None)
