"""The ids that the system roles have unless a setting gives others."""

from portal.settings import DEFAULT_AGENT_ROLE_ID, DEFAULT_OWNER_ROLE_ID

AGENT_ROLE_ID, OWNER_ROLE_ID = DEFAULT_AGENT_ROLE_ID, DEFAULT_OWNER_ROLE_ID
