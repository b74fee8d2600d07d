import pytest

from portal.lists.checking import entries_in
from portal.lists.parsing.damaged_names import is_damaged

NAMES = ["Иванова Анна", "Ёлкин Пётр", "Веснина Дарья", "Ким Ян", "Уварцева Юлия", "Сомов Глеб"]
REAL = """McDonald, DeShawn O'Neil, d'ARTAGNAN, van der Berg, Ольга-Maria, O‘Neil, Yoʻldoshev, Ян,
G‘aniyeva Madina, Әбілқасымова Гүлнұр, Әлiбек, Ўринбоев Ғайрат, Ҷумъаев Ҳусейн, Раҳмонӣ, Өмүрбек,
Їжак Ґалина, Ўладзімір Быкаў, Ђорђе Јовановић, ГIалиев, Дзæуæгов, Аня 🏠 Риелтор, Аня🏠, Анна?,
Anna Иванова, ИВАНОВА АННА, анна ким, ИвановаАС, АннаМария, Иванов А.С., Мамедов Али оглы, Артур,
Jürgen Müller, JOÃO, Hämäläinen, Sæþór, Nguyễn Đức, Əliyev, 李明, Արամ, Анна «Этажи», Анна “аня”,
Шустрых Рустэм, Анна (?), ООО «ЛИДЕР», Офис №2, Ольга HR"""
DAMAGED = """Г?лн?р, ?тегенова, ???? ?????, Гїлнўр, Жўмабеков Дјулет, Jьrgen, Ивaнов, бООБ, iVANOV,
Ђнна Љим, ‚еснина, Èâàíîâà, JÃ¼rgen, РђРЅРЅР°, Ан\ufffdна, ╨Р╨╜╨╜╨░, Вхёэшэр ДрЁ№▀"""


@pytest.mark.parametrize("name", [name.strip() for name in REAL.split(",")])
def test_a_real_name_is_not_marked(name):
    assert not is_damaged(name)


@pytest.mark.parametrize("name", [name.strip() for name in DAMAGED.split(",")])
def test_a_damaged_name_is_marked(name):
    assert is_damaged(name)


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize(("top", "between"), [("ФИО;Телефон\n", ";"), ("", ";"), ("", " ")])
@pytest.mark.parametrize(
    ("encoding", "end"), [("koi8-r", b""), ("mac-cyrillic", b""), ("utf-8", b"\xff")]
)
def test_no_row_of_a_misread_file_passes_in_silence(encoding, end, top, between, count):
    rows = [f"{name}{between}8912000010{n}\n" for n, name in enumerate(NAMES[:count])]
    entries = entries_in("".join([top, *rows]).encode(encoding) + end)
    marked = [e for e in entries if "8912" in e.written_phone and "inviteeName" in e.faults()]
    assert (len(marked), [entry for entry in entries if entry.phone]) == (count, [])


@pytest.mark.parametrize(
    "text",
    [
        "Г?лн?р Ахметова\n89120000101\nАнна Ким\n89120000102",
        "[12.03.2025, 10:15] Ольга: Добавьте Г?лн?р Ахметова 89120000101",
    ],
)
def test_free_text_keeps_a_damaged_name_to_mark_it(text):
    first = entries_in(text.encode())[0]
    assert (first.name, list(first.faults())) == ("Г?лн?р Ахметова", ["inviteeName"])
