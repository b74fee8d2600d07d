"""A form sent twice acts once.

A browser shows only the answer to the second tap. So that one gets the first one's redirect,
cookies and notices, and no view has to think about it. Once the browser has been shown a page,
the same form is no second tap but a new request from an old page.
"""

import secrets
from contextlib import suppress

from flask import Response, g, request, session
from flask.sessions import session_json_serializer

from portal.accounts.submissions import Submission
from portal.core.db.session import DATABASE_IS_AWAY
from portal.core.signing import keyed_hash
from portal.web.shared.polling import is_poll

_KEPT_HEADERS = {"Location", "Set-Cookie"}


def new_form_id() -> str:
    """An id for one showing of a form, so that the same form in two tabs is two submissions."""
    return secrets.token_urlsafe(9)


def is_from_a_page() -> bool:
    """Whether a page sent the form. A script was shown nothing, and cannot be asked."""
    return "submission" in request.form


def is_an_answer() -> bool:
    return request.method == "POST" or bool(session.get("answer_is_due"))


def repeat_first_answer() -> Response | None:
    """Gives a repeated form its first answer. Runs after the CSRF check.

    A list's upload only makes a draft, so it may run twice.
    """
    if request.method != "POST" or not is_from_a_page():
        return None
    if request.files and "shown" not in request.form:  # an edit form would find itself stale
        return None
    fields = [*request.form.lists(), *(file.filename for file in request.files.values())]
    sent = repr((request.full_path, fields, session.get("answers_shown")))
    browser = keyed_hash("submitter", session["csrf_token"])
    submission = Submission(browser, keyed_hash("submission", sent))
    if answer := submission.claim():
        headers, state = session_json_serializer.loads(answer)
        session.update(state)
        return Response(status=303, headers=headers)
    g.submission = submission
    return None


def keep_answer(response: Response) -> Response:
    """Stores a redirect for repeats. Any other answer is a refusal, and the form may come again."""
    if submission := g.pop("submission", None):
        session["answer_is_due"] = True
        headers = [(name, value) for name, value in response.headers if name in _KEPT_HEADERS]
        answer = session_json_serializer.dumps((headers, dict(session)))
        with suppress(*DATABASE_IS_AWAY):  # the work is committed, and the person must hear so
            submission.finish(answer if response.status_code == 303 else None)
    elif _is_a_page(response) and session.get("answer_is_due"):
        session.update(answer_is_due=False, answers_shown=session.get("answers_shown", 0) + 1)
    return response


def _is_a_page(response: Response) -> bool:
    return response.mimetype == "text/html" and not response.location and not is_poll()
