from portal.core.errors import ConcurrencyConflict, Forbidden, Refusal
from portal.core.i18n import N_, gettext


class CompanyNotFound(Refusal):
    code = "IDENTITY_COMPANY_NOT_FOUND"
    status = 404
    message = N_("Company not found")


class CompanySuspended(Refusal):
    code = "IDENTITY_COMPANY_SUSPENDED"
    status = 409
    message = N_("The company is suspended")

    @property
    def api_title(self) -> str:
        """The title that the contract fixes for this code, which a closed company gives too."""
        return gettext(CompanySuspended.message)


class CompanyClosed(CompanySuspended):
    message = N_("The company has closed")


class CompanyChangedMeanwhile(ConcurrencyConflict):
    message = N_("The company has been changed since you read it, so nothing was saved")


class CompanyTakesNoAgents(Refusal):
    code = "IDENTITY_USER_TYPE_COMPANY_MISMATCH"
    status = 400
    message = N_("This company cannot invite agents")


class RoleNotFound(Refusal):
    code = "IDENTITY_ROLE_NOT_FOUND"
    status = 400
    message = N_("Role not found")


class RoleNotAssignable(Refusal):
    code = "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"
    status = 403
    message = N_("This role cannot be assigned")


class RoleOfAnotherCompany(Refusal):
    code = "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH"
    status = 409
    message = N_("The role belongs to another company")


class SystemRole(Forbidden):
    message = N_("A system role cannot be changed")


class MemberNotFound(Refusal):
    code = "IDENTITY_MEMBER_NOT_FOUND"
    status = 404
    message = N_("This person is not in the team")


class MemberChangedMeanwhile(ConcurrencyConflict):
    message = N_("The member has been changed since you read them, so nothing was saved")


class LastOwner(Refusal):
    code = "IDENTITY_LAST_OWNER"
    status = 409
    message = N_("A company must keep an owner. Make someone else an owner first")


COMPANY_REFUSALS = (CompanySuspended, CompanyTakesNoAgents)
ROLE_REFUSALS = (RoleNotFound, RoleNotAssignable, RoleOfAnotherCompany)
