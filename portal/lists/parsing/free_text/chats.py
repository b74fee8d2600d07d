"""What was said in a chat, without who said it and when: a sender is nobody's candidate."""

import re
from collections.abc import Sequence

_DAY = r"\d{1,4}[./-]\d{1,2}(?:[./-]\d{1,4})?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[ ]?[ap]\.?[ ]?m\.?)?"
_IN_BRACKETS = rf"\[ (?=[^\]]{{0,40}}?{_TIME}) (?:[^\[\]]{{4,44}}) \]"
_STAMP = re.compile(  # WhatsApp, exported or copied, and Telegram since 2025
    rf"""(?: {_IN_BRACKETS} | {_DAY} (?:[ ]г\.)? ,?[ ] (?:в[ ])? {_TIME} [ ][–—-] ) [ ]?
    (?P<sender> [^:]{{1,80}} : (?:,?[ ]|$) )?""",
    re.X | re.I,
)
_HEADING = re.compile(  # Telegram puts the sender on a line above the message
    rf".{{1,80}} ,[ ] (?=\[[^\]]{{0,30}}?(?:{_DAY}|20\d\d)) {_IN_BRACKETS} :?", re.X | re.I
)
_ASIDE = re.compile(r"\[(?:in reply to|forwarded from|в ответ|переслано)[^\]]{0,120}\]", re.I)
_MENTION = re.compile(r"(?<!\w)@\+?\d[\d ()-]{7,20}\d")
_ANNOUNCEMENT = re.compile(
    r"""\b(?: (?:вступил|добавил|добавлен|удалил|удал[её]н|покинул|изменил|сменил|создал)\(а\)
        | \w{1,20}\(-(?:а|ла|ась)\) | (?:добавил|удалил)[аи]?[ ]\+
        | присоединил(?:ся|ась) | вступила?[ ](?:в|по|через) | покинула?[ ]групп
        | вы(?:шел|шла)(?:$|\(|[ ]из[ ]групп) | теперь[ ]админ | код[ ]безопасности
        | joined\b | left$ | (?:added|removed)[ ]\+ | was[ ](?:added|removed) | created[ ]group
        | changed[ ](?:their|the|this|to)\b | security[ ]code )""",
    re.X | re.I,
)
_NUMBER = r"\+\d[\d ()\u2010-\u2015-]{8,20}"
_SPOKEN_BY_THE_APP = re.compile(
    rf"{_NUMBER} \w|(?:вы|you) |.{{1,60}}\(-?а\)"
    rf"|.{{3,60}} (?:added|removed|добавила?|удалила?) {_NUMBER}$",
    re.I,
)
_ABOUT_A_MEMBER = re.compile(rf"{_NUMBER} [a-zа-яё]|(?:Вы|You) ")


def message_in(text: str) -> str | None:
    """The message that starts on this line, or None."""
    if _HEADING.fullmatch(text):
        return ""
    if not (stamp := _STAMP.match(text)):
        return None
    said = text[stamp.end() :]
    if not stamp["sender"] and _ABOUT_A_MEMBER.match(said):
        return ""
    # An iPhone gives its announcements a sender: the group, or the person they are about.
    may_be_the_apps = not stamp["sender"] or _SPOKEN_BY_THE_APP.match(said)
    return "" if may_be_the_apps and _ANNOUNCEMENT.search(said) else said


def without_asides(text: str) -> str:
    return _MENTION.sub("", _ASIDE.sub("", text)).strip()


def is_chat(texts: Sequence[str]) -> bool:
    """Whether the text is a chat. One message that has strayed into a list does not make it so."""
    messages = sum(message_in(text) is not None for text in texts)
    return messages > 1 or 3 * messages >= len(texts) > 0
