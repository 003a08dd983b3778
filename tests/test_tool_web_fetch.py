"""The web-fetch tool, and the skills that use it."""

import json
import re
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from harness import ROOT
from web_pages import AWKWARD, CHARSETS, MARKDOWN
from wire import StdioServer

pytestmark = pytest.mark.once
URL = "https://a.test/docs/page"


@pytest.fixture
def show(hutch, net):
    """Serves a body, and gives the tool's reply."""
    site = net.https("a.test")
    server = StdioServer(hutch, "--allow-host", "a.test")

    def show(body, kind="text/html", status=200, **parameters):
        site.respond = lambda _: (status, {"Content-Type": kind} if kind else {}, body)
        return server.call("web-fetch", **{"url": URL} | parameters)["result"]["structuredContent"]

    show.site = site
    return show


def test_html_becomes_markdown(show):
    converted = {why: show(html.encode())["content"] for why, html, _ in MARKDOWN}
    assert converted == {why: markdown for why, _, markdown in MARKDOWN}


def test_text_has_no_syntax(show):
    page = "<h1>A*b</h1><a href=/x>c</a> 10<sup>3</sup><table><tr><td>1<td>2<tr><td>3<td>4</table>"
    assert show(page, extract_mode="text")["content"] == "A*b\n\nc 10^(3)\n\n1\t2\n3\t4"


def test_a_charset_is_taken_from_the_header_or_the_page(show):
    for label, codec, text in CHARSETS:
        old_meta = f'<META HTTP-EQUIV=content-type CONTENT="text/html; Charset={label}">'
        for start, kind in (
            ("", f'TEXT/HTML; charset="{label}"'),
            (f"<meta charset={label}>", "text/html"),
            (old_meta, "text/html"),
            (f"<?xml version='1.0' encoding='{label}'?>", "application/xhtml+xml"),
        ):
            assert show((start + text).encode(codec), kind)["content"] == text, (label, start)


def test_charsets_that_disagree_or_are_missing(show):
    for why, body, kind in (
        ("a mark beats the header", "é€".encode("utf-8-sig"), "text/html; charset=koi8-r"),
        ("a wide mark", "é€".encode("utf-16"), "text/html"),
        ("wide with no mark", "é€".encode("utf-16-be"), "text/plain; charset=UTF-16BE"),
        ("the header beats the page", b"<meta charset=koi8-r>\xe9\x80", "text/html;charset=l1"),
        ("UTF-8 beats a stale page", "<meta charset=koi8-r>é€".encode(), "text/html"),
        ("no label at all", b"\xe9\x80", "text/html"),
    ):
        assert show(body, kind)["content"] == "é€", why
    assert show(b"a\x81", "text/plain; charset=shift_jis")["content"] == "a\ufffd"
    assert "charset x-new is not known" in show(b"\xe9", "text/plain; charset=x-new")["content"]


def test_awkward_pages_convert_to_their_end(show):
    for name, page in AWKWARD.items():
        reply = show(page() + "end", extract_mode="text")
        last = show(
            page() + "end", extract_mode="text", offset=reply["metadata"]["total_chars"] - 3
        )
        assert not reply["is_error"] and last["content"].startswith("end"), name


def test_pages_add_up_to_the_whole_text(show):
    text = "".join(f"line {number} é😀\n" for number in range(300))
    read, offset = "", 0
    while offset is not None:
        reply = show(text, "text/plain", max_chars=1000, offset=offset)
        start, offset = offset, reply["metadata"].get("next_offset")
        assert reply["truncated"] == (f"Continue with offset={offset}" in reply["content"])
        assert (offset or len(text)) - start <= 1000
        read += reply["content"][: (offset or len(text)) - start]
    assert read == text
    assert "past the end" in show(text, "text/plain", offset=len(text))["content"]


def test_a_page_fits_max_output(hutch, net):
    net.https("a.test", lambda _: "é" * 5000)
    reply = hutch.tool("web-fetch", ["--allow-host", "a.test", "--max-output", "4K"], url=URL)
    assert reply["content"].count("é") == reply["metadata"]["next_offset"]
    assert len(reply["content"].encode()) <= 4096


def test_a_fragment_says_where_to_start(show):
    page = "<h1>Top</h1><h2 id=é>Part</h2>text"
    assert show(page, url=f"{URL}#%C3%A9")["content"].startswith("## Part\n\ntext")
    assert re.match(r"# Top.*no part named #none", show(page, url=f"{URL}#none")["content"], re.S)
    assert {request.path for request in show.site.requests} == {"/docs/page"}


def test_the_kind_of_body_decides_the_reply(show):
    assert show('{"a":  "<b>"}', "application/json")["content"] == '{"a":  "<b>"}'
    assert show("\r\n<!DOCTYPE html><b>a</b>", None)["content"] == "**a**"
    assert "The body is empty" in show("")["content"]
    assert "may need JavaScript" in show("<script>start()</script>")["content"]
    for body, kind in ((b"%PDF-1.7\n", "application/pdf"), (b"PK\3\4\0", "text/plain")):
        reply = show(body, kind)
        assert reply["is_error"] and f"binary ({kind})" in reply["content"]


def test_a_failure_has_its_status_and_the_start_of_its_body(show):
    reply = show("<h1>Gone</h1>" + "word " * 5000, status=404)
    assert reply["is_error"] and reply["metadata"]["status"] == 404
    assert reply["content"].startswith(f"HTTP status 404 from {URL}\n\n# Gone")
    assert len(reply["content"]) < 2500


def test_urls_are_taken_as_people_write_them(show):
    assert not show("a", url=" a.test/São Paulo?q=a|b\n")["is_error"]
    assert show.site.requests[-1].path == "/S%C3%A3o%20Paulo?q=a%7Cb"
    assert "must begin with http" in show("a", url="file:///notes.txt")["content"]


def test_links_are_relative_to_the_end_of_a_redirect(hutch, net):
    net.https("a.test", lambda _: (301, {"Location": "https://b.test/new/"}, ""))
    net.https("b.test", lambda _: (200, {"Content-Type": "text/html"}, "<a href=x>a</a>"))
    reply = hutch.tool("web-fetch", ["--allow-host", "a.test", "--allow-host", "b.test"], url=URL)
    assert reply["content"] == "[a](https://b.test/new/x)\n\n[This is from https://b.test/new/]\n"


def weather_service(request):
    """Answers in the shape, and about the size, of wttr.in's two JSON formats."""
    url = urlsplit(request.path)
    place, (shape,) = unquote(url.path[1:]), parse_qs(url.query)["format"]
    if place == "Nowhere":
        return 404, {}, "Unknown location"
    sky = {"weatherDesc": [{"value": "Sunny"}], "windspeedKmph": "9"}
    slot = sky | {"chanceofrain": "20"} | {f"otherField{n}": "10" for n in range(38)}
    hourly = {"hourly": [slot | {"time": str(time)} for time in range(0, 2400, 300)]}
    day = {"mintempC": "4", "maxtempC": "12"} | (hourly if shape == "j1" else {})
    report = {
        "current_condition": [sky | {"temp_C": "7"}],
        "nearest_area": [{"areaName": [{"value": place}]}],
        "weather": [day | {"date": f"2027-01-0{n}"} for n in (1, 2, 3)],
    }
    return 200, {"Content-Type": "application/json"}, json.dumps(report, indent=4)


@pytest.mark.parametrize("name", ["current-weather", "weather-forecast"])
def test_following_a_weather_skill_gives_the_weather(hutch, net, name):
    service = net.https("wttr.in", weather_service)

    def follow(city, *flags):
        text = hutch.tool("skill", skill=name, args={"city": city})["content"]
        assert city in text
        call = re.search(r"Call `web-fetch`.*?```json\n(.*?)```", text, re.S)[1]
        return hutch.tool("web-fetch", flags, **json.loads(call.replace("PLACE", quote(city))))

    refused = follow("São Paulo")
    assert refused["is_error"] and not service.connections
    remedy = refused["denials"][0]["remedy"]
    assert remedy in (ROOT / "skills" / name / "SKILL.md").read_text()

    report = json.loads(follow("São Paulo", *remedy.split())["content"])
    assert report["nearest_area"][0]["areaName"][0]["value"] == "São Paulo"
    if name == "current-weather":
        assert report["current_condition"][0]["temp_C"] == "7"
    else:
        assert [len(day["hourly"]) for day in report["weather"]] == [8, 8, 8]
    assert "HTTP status 404" in follow("Nowhere", *remedy.split())["content"]
