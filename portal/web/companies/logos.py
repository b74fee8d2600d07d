"""Companies' logos, for anyone who has the address."""

from uuid import UUID

from flask import Blueprint, Response, abort

from portal.companies.profile.logos import find_logo
from portal.core.db.session import transaction

bp = Blueprint("logos", __name__)


@bp.get("/logos/<id:company_id>/<key>.webp")
def show(company_id: UUID, key: str) -> Response:
    with transaction():
        image = find_logo(company_id, key) if key.isalnum() else None
    return Response(image or abort(404), mimetype="image/webp")
