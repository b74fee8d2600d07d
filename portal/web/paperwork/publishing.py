"""Writing, previewing and publishing a document: the same pages for an owner and an operator."""

from uuid import UUID

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import ProofNeeded
from portal.companies.locks import Lock
from portal.companies.models import CompanyInfo, Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.paperwork import pdf, publishing
from portal.paperwork.errors import DocumentNotFound, NewerVersionPublished
from portal.paperwork.models import DocumentKind, DocumentVersion
from portal.paperwork.queries import all_versions, current_versions
from portal.paperwork.questions import questions_asked_by
from portal.paperwork.starting_text import TITLE, first_gap, starting_text
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.paperwork.reading import as_a_download
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields

bp = company_blueprint(
    "publishing", "/settings/documents", Permission.MANAGE_USERS, owners_only=True
)
for_operators = operator_blueprint("publishing", "/documents")


def index() -> ResponseReturnValue:
    with transaction():
        versions = all_versions(publishing.authorize_publisher(_publisher()))
    return _page("index", versions=versions, most=publishing.MAX_DOCUMENTS)


def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    """Empty, or filled from the version that it is `basedOn`, or with the starting text."""
    company = _company()
    if not (company or current_operator().is_freshly_proven):
        raise ProofNeeded  # now, and not after they have typed
    with transaction():
        try:
            base = _base()
        except DocumentNotFound:
            if not request.form:
                return _to_index(gettext("That draft is no longer kept."), "info")
            base = None  # what they typed is shown again, as a new document
        if base:
            values = {name: getattr(base, name) for name in ("title", "kind", "required", "text")}
        else:
            values = {"kind": DocumentKind.CONSENT, "required": True}
        if company and "start" in request.args:
            labels = [question.label for question in questions_asked_by(company)]
            values |= {"title": TITLE, "text": starting_text(company, labels)}
    return _page(
        "form", refusal, base=base, values=values, pdf=pdf, most=publishing.MAX_TEXT_LENGTH
    )


def make_draft() -> ResponseReturnValue:
    upload = request.files.get("pdf")
    fields = form_fields("title", "kind") | {"required": "required" in request.form}
    text = "\n".join(request.form.get("text", "").splitlines()).strip()
    try:
        with transaction():
            base = _base()
            kept = base.pdf if base and not text else None
            file = upload.read() if upload else kept
            if upload and text not in ("", base and base.text):
                raise InvalidInput.at("pdf", gettext("Give a text or a file, and not both"))
            content = {"text": text} if file is None else {}
            draft = publishing.make_draft(_publisher(), _document_of(base), fields | content, file)
    except (InvalidInput, RateLimited, NewerVersionPublished, DocumentNotFound) as refusal:
        return form(refusal)
    return redirect(url_for(".preview", version_id=draft.id), 303)


def preview(version_id: UUID) -> ResponseReturnValue:
    company = _company()
    try:
        with transaction():
            draft = publishing.get_version(_publisher(), version_id)
            current = current_versions(draft.company_id, with_text=True)
            questions = questions_asked_by(company) if company else []
    except DocumentNotFound:
        return _to_index(gettext("That draft is no longer kept."), "info")
    if draft.published_at:
        return _to_index(gettext("That version is already published."), "info")
    others = [version for version in current if version.document_id != draft.document_id]
    gap = first_gap(draft.text or "")
    return _page("preview", draft=draft, others=others, questions=questions, gap=gap)


def file(version_id: UUID) -> Response:
    with transaction():
        return as_a_download(publishing.get_version(_publisher(), version_id))


def publish(version_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            published = publishing.publish(_publisher(), version_id)
    except (InvalidInput, NewerVersionPublished, DocumentNotFound) as refusal:
        why = refusal.faults[0].message if isinstance(refusal, InvalidInput) else refusal.title
        flash(why, "error")
        return redirect(url_for(".preview", version_id=version_id), 303)
    if published.id != version_id:
        return _to_index(gettext("Nothing had changed, so there is no new version."), "info")
    return _to_index(gettext("Published: %(title)s", title=published.title), "success")


def retire(version_id: UUID) -> ResponseReturnValue:
    """Asks first. It names a version, so an old tab retires none that came later."""
    with transaction():
        lock = Lock.EXCLUSIVE if request.method == "POST" else Lock.NONE
        version = publishing.get_version(_publisher(), version_id, lock)
        if not version.is_current:
            return _to_index(gettext("That version is no longer in use."), "info")
        if request.method != "POST":
            return _page("retire", version=version)
        publishing.retire(_publisher(), version.document_id)
    return _to_index(gettext("Retired: %(title)s", title=version.title), "success")


for blueprint in (bp, for_operators):
    blueprint.get("")(index)
    blueprint.get("/new")(form)
    blueprint.post("/new")(make_draft)
    blueprint.get("/<id:version_id>")(preview)
    blueprint.post("/<id:version_id>")(publish)
    blueprint.get("/<id:version_id>/file")(file)
    blueprint.route("/<id:version_id>/retire", methods=["GET", "POST"])(retire)


def _company() -> CompanyInfo | None:
    return current_access().company if request.blueprint == bp.name else None


def _publisher() -> publishing.Publisher:
    return current_actor() if _company() else current_operator()


def _base() -> DocumentVersion | None:
    based_on = request.args.get("basedOn", type=UUID)
    return publishing.get_version(_publisher(), based_on) if based_on else None


def _document_of(base: DocumentVersion | None) -> UUID | None:
    """The document that gets a new version. Refuses if it has changed since the form's base."""
    if base is None or (base.number == 1 and not base.published_at):
        return None
    follows = base.number if base.published_at else base.number - 1
    for current in current_versions(base.company_id):
        if current.document_id == base.document_id:
            if current.number != follows:
                raise NewerVersionPublished
            return base.document_id
    return None  # it was retired, so this begins a new one


def _page(name: str, refusal: Refusal | None = None, **context: object) -> ResponseReturnValue:
    page = render_template(
        f"paperwork/publishing/{name}.html",
        publisher=_company(),
        refusal=refusal,
        errors=errors_by_field(refusal),
        **context,
    )
    return page, refusal.status if refusal else 200


def _to_index(news: str, tone: str) -> ResponseReturnValue:
    flash(news, tone)
    return redirect(url_for(".index"), 303)
