"""The CRMs that the portal knows."""

import enum

from portal.crm.bitrix24.connector import Bitrix24
from portal.crm.connector import Connector


class CrmKind(enum.StrEnum):
    BITRIX24 = "Bitrix24"


CONNECTORS: dict[CrmKind, type[Connector]] = {CrmKind.BITRIX24: Bitrix24}
