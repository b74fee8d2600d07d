"""Team's view of the documents: who has agreed to which version, and reminding the rest."""

from datetime import date
from functools import partial
from uuid import UUID

from flask import render_template, url_for
from flask.typing import ResponseReturnValue

from portal.chasing.paperwork import paperwork_round
from portal.companies.members.queries import (
    MemberFilter,
    count_chosen,
    names_in_company,
    page_of_members,
)
from portal.companies.models import MembershipStatus, Permission
from portal.core.db.session import transaction
from portal.core.errors import Forbidden
from portal.paperwork import queries, standing
from portal.paperwork.questions import Question, QuestionType, questions_asked_by
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import query_fields
from portal.web.team.texting import confirm_and_send

bp = company_blueprint("agreements", "/agreements", Permission.READ_USERS)
for_operators = operator_blueprint("receipts", "/receipts")

_BEHIND = "Behind"


@bp.get("")
def index() -> ResponseReturnValue:
    access, filters = current_access(), query_fields("q", "status", "cursor")
    only_behind = filters["status"] == _BEHIND
    wanted = filters | {"status": None} if only_behind else filters
    with transaction():
        page = page_of_members(access, wanted, also=[standing.IS_BEHIND] * only_behind)
        counts = count_chosen(access, MemberFilter.read(wanted))
        behind = count_chosen(access, MemberFilter.read(wanted), standing.IS_BEHIND)
        receipts = standing.latest_receipts(
            access, [each.membership.user_id for each in page.items]
        )
        withdrawals = standing.recent_withdrawals(access)
        names = names_in_company(
            access, [id_ for view in withdrawals if (id_ := view.receipt.user_id)]
        )
        versions, questions = (
            queries.versions_asked_by([access.company]),
            questions_asked_by(access.company),
        )
    return render_template(
        "paperwork/agreements.html",
        page=page,
        counts=counts,
        behind=behind[MembershipStatus.ACTIVE],
        receipts=receipts,
        withdrawals=withdrawals,
        names=names,
        versions=versions,
        questions=questions,
        filters=filters,
    )


@bp.get("/of/<id:user_id>")
def of_one(user_id: UUID) -> ResponseReturnValue:
    """All of one person's receipts. A former member has no other page."""
    access = current_access()
    with transaction():
        page = queries.members_receipts(access, user_id, query_fields("cursor"))
        person = names_in_company(access, [user_id])[user_id]
    return render_template("paperwork/of_one.html", page=page, person=person)


@bp.route("/remind", methods=["GET", "POST"])
def remind() -> ResponseReturnValue:
    if not current_access().is_owner:
        raise Forbidden
    return confirm_and_send(partial(paperwork_round, current_actor()), url_for(".index"))


@bp.get("/receipts/<id:receipt_id>")
def receipt(receipt_id: UUID) -> ResponseReturnValue:
    with transaction():
        view = queries.members_receipt(current_access(), receipt_id)
    return render_template("paperwork/receipt.html", view=view, way_out=url_for(".index"))


@for_operators.get("/<id:receipt_id>")
def portals_receipt(receipt_id: UUID) -> ResponseReturnValue:
    with transaction():
        view = queries.portals_receipt(current_operator(), receipt_id)
    way_out = url_for("operator_people.index")
    return render_template("paperwork/receipt.html", view=view, way_out=way_out)


@bp.app_template_filter("answer")
def answer_in_words(answer: str, question: Question) -> str:
    is_a_date = question.type is QuestionType.DATE
    return f"{date.fromisoformat(answer):%d.%m.%Y}" if is_a_date else answer
