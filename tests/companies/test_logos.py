import gzip
import random
from io import BytesIO
from itertools import product

import pytest
from PIL import ExifTags, Image

from portal.companies.logo_files import as_logo
from portal.companies.logos import MAX_STORED_BYTES
from portal.invitations.links import short_id
from tests.support.api import COMPANY


def saved(picture, format, **options):
    picture.save(file := BytesIO(), format, **options)
    return file.getvalue()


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


def test_noise_fits_and_the_invitees_page_stays_light(world, agency, upload):
    noise = Image.frombytes("RGBA", (384, 144), random.Random(1).randbytes(384 * 144 * 4))
    served(upload(saved(noise, "PNG")))
    world.owner_api(agency).patch(COMPANY, welcomeText="Ждём вас. " * 50, website="example.com")

    page = world.browser().get(f"/i/{short_id(world.invite(agency))}")

    served(page)
    files = [page.client.http.get(link["href"]).data for link in page.html.select("head link")]
    files += [page.client.http.get(tag["src"]).data for tag in page.html.select("head script")]
    assert sum(len(gzip.compress(file)) for file in (page.response.data, *files)) < 20_000


def test_other_files_are_refused_by_cause_and_the_logo_stays(world, upload):
    good = saved(Image.effect_noise((300, 300), 50), "PNG")
    upload(good)
    for file, cause in [
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "SVG"),
        (saved(Image.new("P", (9, 9)), "GIF"), "PNG, JPEG или WebP"),
        (good[: len(good) // 2], "неповреждённую"),
        (b"", "Выберите"),
        (saved(Image.new("1", (5001, 5000)), "PNG"), "25 мегапикселей"),
        (good.ljust(5 * 2**20 + 1), "больше 5 МБ"),
    ]:
        with world.unchanged():
            assert cause in upload(file).all(".fault")[0]


def test_an_old_page_removes_no_newer_logo_and_a_removed_one_is_gone(upload):
    old_page = upload(saved(Image.new("RGB", (9, 9), "red"), "PNG"))
    upload(saved(Image.new("RGB", (9, 9), "blue"), "PNG"))

    page = old_page.submit("Убрать логотип")
    address = page.html.select_one(".logo")["src"]

    assert not page.submit("Убрать логотип").html.select(".logo")
    assert page.client.http.get(address).status_code == 404


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about each damaged tag
def test_damaged_metadata_does_not_spoil_a_whole_picture():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "Secret"
    exif[ExifTags.Base.XResolution] = 72.0
    whole = exif.tobytes()
    for at, value in product(range(6, len(whole)), (0, 3, 5, 255)):
        damaged = whole[:at] + bytes([value]) + whole[at + 1 :]
        assert as_logo(saved(Image.new("RGB", (8, 4)), "PNG", exif=damaged))
