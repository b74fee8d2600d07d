import gzip
import random
import subprocess
import sys
from io import BytesIO
from itertools import product

import pytest
from PIL import ExifTags, Image

from portal.companies.profile.logo_encoder import encode
from portal.companies.profile.logo_limits import MAX_STORED_BYTES
from portal.core.sandbox import running
from portal.core.sandbox.limits import Failure
from portal.invitations.links import short_id
from tests.support.api import COMPANY


def saved(picture, format, **options):
    picture.save(file := BytesIO(), format, **options)
    return file.getvalue()


def a_file(colour):
    return BytesIO(saved(Image.new("RGB", (64, 64), colour), "PNG")), "logo.png"


@pytest.fixture
def upload(world, agency):
    browser = world.browser(agency.owner)

    def upload(file):
        page = browser.get(f"{agency.url}/settings/profile")
        return page.submit("Загрузить логотип", logo=(BytesIO(file), "logo.png"))

    return upload


def served(page):
    response = page.client.http.application.test_client().get(page.html.select_one(".logo")["src"])
    assert "immutable" in response.headers["Cache-Control"]
    assert len(response.data) <= MAX_STORED_BYTES
    return Image.open(BytesIO(response.data))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_comes_out_upright_and_without_metadata(upload, format):
    photo, exif = Image.new("RGB", (1200, 600), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 600, 600))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Secret"

    logo = served(upload(saved(photo, format, exif=exif)))

    assert (logo.format, logo.size) == ("WEBP", (72, 144))
    assert logo.getpixel((36, 10))[0] > 200 > logo.getpixel((36, 130))[0]
    assert not logo.info.keys() & {"exif", "xmp", "icc_profile"}


@pytest.mark.parametrize(
    ("mode", "colour", "format", "expected"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0, 255)),
        ("I;16", 0x8080, "PNG", (128, 128, 128, 255)),
        ("1", 1, "PNG", (255, 255, 255, 255)),
        ("LA", (0, 0), "PNG", (0, 0, 0, 0)),
    ],
)
def test_colours_and_transparency_survive(upload, mode, colour, format, expected):
    logo = served(upload(saved(Image.new(mode, (64, 64), colour), format)))
    assert logo.convert("RGBA").getpixel((32, 32)) == pytest.approx(expected, abs=6)


@pytest.mark.parametrize(
    "colours", [["white"], ["white", "red"], ["white", "black"], ["black"], ["teal"]], ids=str
)
def test_each_part_of_a_logo_stands_out_on_the_pages_white(colours):
    picture = Image.new("RGBA", (300, 100))
    for number, colour in enumerate(colours):
        picture.paste(colour, (20 + 140 * number, 20, 140 + 140 * number, 80))

    logo = Image.open(BytesIO(encode(saved(picture, "PNG")))).convert("RGBA")

    seen = Image.alpha_composite(Image.new("RGBA", logo.size, "white"), logo).convert("L")
    for number in range(len(colours)):
        part = seen.getpixel((90 + 140 * number, seen.height // 2))
        assert abs(part - seen.getpixel((2, 2))) > 35
    assert (logo.getpixel((2, 2))[3] == 0) == ("white" not in colours)


@pytest.mark.parametrize(
    "button", ["Сохранить", "Загрузить логотип", "Убрать логотип", "Запросить проверку"]
)
def test_every_button_saves_the_typed_profile(world, button):
    company = world.unverified()
    page = world.browser(company.owner).get(f"{company.url}/settings/profile")
    page = page.submit("Сохранить", website="example.com", logo=a_file("red"))
    logo = a_file("blue") if button == "Загрузить логотип" else (BytesIO(), "")

    page = page.submit(button, city="Казань", logo=logo)

    assert (page.status_code, page.client.get(page.url).value("city")) == (200, "Казань")
    assert bool(page.html.select(".logo")) == (button != "Убрать логотип")


def test_a_fault_in_one_half_of_the_form_loses_nothing_of_the_other(agency, olga):
    page = olga.get(f"{agency.url}/settings/profile")
    page = page.submit("Сохранить", city="Казань", logo=(BytesIO(b"text"), "logo.png"))
    assert (page.status_code, page.value("city")) == (400, "Казань")

    page = page.submit("Сохранить", taxNumber="1", logo=a_file("red"))

    assert (page.status_code, page.value("city")) == (400, "Казань")
    assert served(page).getpixel((5, 5))[0] > 200


def test_a_7_mb_photo_is_told_the_limit_of_a_logo(upload):
    page = upload(bytes(7 * 2**20))
    assert page.status_code == 413
    assert "Логотип должен быть не больше 5 МБ" in page.text
    assert "список" not in page.text


def test_noise_fits_and_the_invitees_page_stays_light(world, agency, upload):
    noise = Image.frombytes("RGBA", (384, 144), random.Random(1).randbytes(384 * 144 * 4))
    served(upload(saved(noise, "PNG")))
    world.owner_api(agency).patch(COMPANY, welcomeText="Ждём вас. " * 50, website="example.com")

    page = world.browser().get(f"/i/{short_id(world.invite(agency))}")

    served(page)
    files = [page.client.http.get(link["href"]).data for link in page.html.select("head link")]
    files += [page.client.http.get(tag["src"]).data for tag in page.html.select("head script")]
    assert sum(len(gzip.compress(file)) for file in (page.response.data, *files)) < 20_000


@pytest.mark.slow
def test_other_files_are_refused_by_cause_and_the_logo_stays(world, upload):
    good = saved(Image.effect_noise((300, 300), 50), "PNG")
    upload(good)
    for file, cause in [
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "SVG"),
        (saved(Image.new("P", (9, 9)), "GIF"), "PNG, JPEG или WebP"),
        (good[: len(good) // 2], "неповреждённую"),
        (b"", "Выберите"),
        (saved(Image.new("1", (5001, 5000)), "PNG"), "25 мегапикселей"),
        (saved(Image.new("RGB", (4000, 3251)), "WEBP", method=0), "13 для WebP"),
        (saved(Image.new("1", (25_000_000, 1)), "PNG"), "10000 пикселей"),
        (saved(Image.new("1", (1, 10_001)), "PNG"), "10000 пикселей"),
        (good.ljust(5 * 2**20 + 1), "больше 5 МБ"),
    ]:
        with world.unchanged():
            assert cause in upload(file).all(".fault")[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "size", "format", "options"),
    [
        ("RGBA", (10_000, 2500), "PNG", {"compress_level": 1}),
        ("RGB", (2500, 10_000), "PNG", {"compress_level": 1}),
        ("I;16", (5000, 5000), "PNG", {"compress_level": 1}),
        ("1", (10_000, 1), "PNG", {}),
        ("CMYK", (5000, 5000), "JPEG", {"progressive": True}),
        ("RGBA", (4000, 3250), "WEBP", {"lossless": True, "method": 0}),
    ],
)
def test_the_largest_pictures_allowed_fit_the_budget(upload, mode, size, format, options):
    assert served(upload(saved(Image.new(mode, size), format, **options))).format == "WEBP"


def test_a_logo_is_decoded_only_by_a_list_reader(world, upload, monkeypatch):
    file = saved(Image.new("RGB", (9, 9)), "PNG")
    monkeypatch.delattr(Image, "open")  # of this process
    assert upload(file).html.select(".logo")

    monkeypatch.setattr(running, "READERS_AT_ONCE", 0)
    monkeypatch.setattr(running, "WAIT_SECONDS", 0)
    with world.unchanged():
        page = upload(file)
    assert (page.status_code, "Отправьте логотип ещё раз" in page.text) == (503, True)


def test_the_encoder_stops_at_the_budget(tmp_path):
    (file := tmp_path / "logo").write_bytes(saved(Image.new("1", (5000, 5000)), "PNG"))
    with_less = (
        "import runpy; from portal.core.sandbox import limits; limits.MAX_MEMORY_BYTES //= 3; "
        "runpy.run_module('portal.companies.profile.logo_encoder', run_name='__main__')"
    )
    assert subprocess.run([sys.executable, "-c", with_less, file]).returncode == Failure.TOO_LARGE


@pytest.mark.slow
def test_an_old_page_removes_no_newer_logo_and_a_removed_one_is_gone(upload):
    old_page = upload(saved(Image.new("RGB", (9, 9), "red"), "PNG"))
    upload(saved(Image.new("RGB", (9, 9), "blue"), "PNG"))

    page = old_page.submit("Убрать логотип")
    address = page.html.select_one(".logo")["src"]

    after = page.submit("Убрать логотип")
    assert (after.status_code, after.heading) == (200, page.heading)
    assert not after.html.select(".logo")
    assert page.client.http.get(address).status_code == 404


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about each damaged tag
def test_damaged_metadata_does_not_spoil_a_whole_picture():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Secret"
    exif[ExifTags.Base.XResolution] = 72.0
    whole = exif.tobytes()
    for at, value in product(range(6, len(whole)), (0, 3, 5, 255)):
        damaged = whole[:at] + bytes([value]) + whole[at + 1 :]
        assert encode(saved(Image.new("RGB", (8, 4)), "PNG", exif=damaged))
