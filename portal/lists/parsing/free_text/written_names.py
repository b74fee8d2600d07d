"""The name among the words that stand before or after a phone."""

import re

from portal.lists.parsing import titles
from portal.lists.parsing.shapes import is_full_name, is_name
from portal.lists.parsing.tables.name_columns import has_a_surname, is_patronymic

EDGE = " ,;:|/=<>–—-"

_LIST_MARKER = re.compile(
    r"""^(?:
        [•·●○▪■◦‣*>✓✔]+ | [–—-](?=[ ])
        | [№\#]?[ ]?\d{1,5} (?:
            [.)]{1,2} (?= [ ] | [^\W\d] | \+ | [78]\d{10}\b )
            | [ ,:/–—-]+ (?= [^\W\d]{2} | \+ | [78]\d{10}\b )
            | ,[ ] | [ ]?\| | [ ]/[ ]
        )
    )[ ]*""",
    re.X,
)
_LABEL = re.compile(
    r"""тел|тлф|т|телефон[аы]?|моб|мобильный|сот|сотовый|номера?|ваш|контактный|раб|рабочий|дом
    |домашний|доп|или|либо|и|ват?сап|вотсап|телеграмм?|тг|вайбер|whatsapp|wa|me|telegram|tg|viber
    |https?|tel|phone|mob|mobile|cell|number|work|home|main|voice|or|and|p|t""",
    re.X | re.I,
)
_CHATTER = re.compile(
    r"""\b(?: добав(?:ь|ьте|ить|ляй|ляйте) | пригласи(?:те|ть)? | запиши(?:те)? | внеси(?:те)?
    | отправь(?:те)? | позвони(?:те)? | держи(?:те)? | пожалуйста | привет | здравствуй(?:те)?
    | добр(?:ый|ое|ого) | спасибо | благодарю | коллеги | вот | ещ[её] | это | также | зовут | мой
    | меня | хорошо | ок | да | нет | всем | уважением
    | please | invite | add | hello | hi | thanks?
    | regards | here | also | this | ok | yes | my )\b""",
    re.X | re.I,
)
_ROLE_WORDS = re.compile(
    r"нов(?:ый|ая|ые|еньк\w+)|кандидат\w*|агент\w*|контакт\w*|её|его|я|new|i", re.I
)
_NOT_THEIRS = re.compile(
    r"""\bпо[ ](?:всем[ ]|любым[ ])?вопросам\b | \bвопросы\b | \bзвоните[ ]мне\b | \bquestions\b
    | \bс[ ]уважением\b | \bregards\b
    | ^(?:комментарий|примечание|руководитель|наставник|куратор|рекомендовала?|comment|note):
    | \b(?:тел|телефон|номер)\.?[ ](?:руководител|менеджера|наставника|куратора|офиса|рекрутера)""",
    re.X | re.I,
)
_ANOTHERS = re.compile(
    r"""\b(?: руководител\w* | наставни\w* | куратор\w* | (?:по)?рекоменд\w* | прив[её]ла?
    | от | офис\w? | мужа? | жен[аы] | мам[аы] | пап[аы]
    | manager | mentor | referred | office | wife | husband )\b""",
    re.X | re.I,
)
_WORD = re.compile(r"[^\W\d_]+(?:['’‘`´-][^\W\d_]+)*")
_PHRASE = re.compile(r"(?:[^,;|:]|(?<=\d):(?=\d))+:?")
_CLAUSE_END = re.compile(r"[,;|:!()]|\?(?!\?*[^\W\d_])|\.(?= |$)(?<!\b\w\.)| [–—-] ")
_BETWEEN_FIELDS = re.compile(r" [/–—-] |[\w.+-]+@[\w-]+\.[\w.-]+")  # an e-mail is no name
_REMARK = re.compile(r"[,;|]| [/–—-] | (?=\(|\S+@\w)")
_EARLIER_PERSONS = re.compile(r".*(?:[;|)]|\w\w\. )")
_LAST_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{1,12}$")
_NEAR = 300  # characters; a name stands no further from its phone


def unmarked(text: str) -> str:
    """The text without its bullet or its number in the list."""
    return _LIST_MARKER.sub("", text) or text


def is_chatter(text: str) -> bool:
    return bool(_CHATTER.search(text))


def only_labels(text: str) -> bool:
    return all(_LABEL.fullmatch(word) for word in _WORD.findall(text))


def says_it_is_anothers(before: str, *, after_a_phone: bool) -> bool:
    """Whether the words give the number to someone else.

    Alone, "Анна, наставник, 8…" is Anna's; after her own phone it is her mentor's.
    """
    near = before[-_NEAR:]
    return bool(_NOT_THEIRS.search(near) or (after_a_phone and _ANOTHERS.search(near)))


def name_before(text: str, *, in_a_chat: bool = False) -> str:
    text = _without_labels(_BETWEEN_FIELDS.sub(", ", text[-_NEAR:]))
    if in_a_chat or is_chatter(text):
        return _name_in_a_sentence(text)
    phrases: list[str] = [
        words
        for phrase in _PHRASE.findall(text)
        if (words := phrase.strip(EDGE + "([")) and not (phrase[-1] == ":" and _is_a_title(words))
    ]
    if len(phrases) < 2:
        return "".join(phrases)
    first, *others = phrases
    if is_full_name(first):
        return first
    for phrase in others:  # "Москва, Глеб Орлов", but not "Орлов, Глеб Ильич"
        if is_full_name(phrase) and has_a_surname(phrase) and not is_patronymic(phrase):
            return phrase
    return " ".join([first, *filter(is_name, others)])


def name_between(text: str, *, in_a_chat: bool = False) -> str:
    """The name of the next person on a line. What is said of the last one comes first."""
    text = _without_labels(text[-_NEAR:])
    phrases = [
        p.strip(EDGE) for p in _PHRASE.findall(unmarked(_EARLIER_PERSONS.sub("", text).strip(EDGE)))
    ]
    names = [phrase for phrase in phrases if is_name(phrase)]
    return name_before(", ".join(names or phrases), in_a_chat=in_a_chat)


def name_after(text: str, *, in_a_chat: bool = False) -> tuple[str, str]:
    """The name, and the remark that follows it."""
    text = text[:_NEAR].lstrip(EDGE + ")].").rstrip(EDGE)
    name, remark = [*_REMARK.split(text, maxsplit=1), ""][:2]
    if in_a_chat or is_chatter(name):
        return _capitalised(text), ""
    return ("", text) if only_labels(name) else (name.strip(), remark.strip())


def _is_a_title(words: str) -> bool:
    return titles.is_caption(words) or titles.is_of_use(words)


def _without_labels(text: str) -> str:
    """Drops the labels at the end: "Анна, моб. тел.:" is Анна. A capital Т. is an initial."""
    while True:
        bare = text.rstrip(EDGE + "([.№☎📞📱\ufe0f")
        word = _LAST_WORD.search(bare)
        if not word or not _LABEL.fullmatch(word[0]) or (len(word[0]) == 1 and word[0].isupper()):
            break
        text = bare[: word.start()]
    kept = text.rstrip(EDGE + "([№☎📞📱\ufe0f")
    return kept + ":" if text[len(kept) :].lstrip().startswith(":") else kept


def _name_in_a_sentence(text: str) -> str:
    if name := _capitalised(text):
        return name
    words = text.strip(EDGE).split()
    is_plain = len(words) <= 3 and all(map(_may_be_a_name, words))
    return " ".join(words) if is_plain else ""


def _capitalised(text: str) -> str:
    """The longest run of such words, and of equals the last."""
    runs: list[list[str]] = []
    for clause in _CLAUSE_END.split(text):
        runs.append([])
        for word in clause.split():
            if (word[0].isupper() or word[0] == "?") and _may_be_a_name(word):
                runs[-1].append(word)
            else:
                runs.append([])
    names = [" ".join(run) for run in reversed(runs) if run]
    return max(names, key=lambda name: (name.count(" "), has_a_surname(name)), default="")


def _may_be_a_name(word: str) -> bool:
    if not is_name(word.title()) or is_chatter(word) or _ROLE_WORDS.fullmatch(word):
        return False
    return not _LABEL.fullmatch(word) and not _is_a_title(word)
