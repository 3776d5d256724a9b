"""One valid request for every URL of the site, on the objects of a `World`."""

import copy
import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.forms import model_to_dict
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import reverse

from collector.tables.writing import encode_csv
from review.studies.settings_forms import SettingsForm
from tests.collector.game.players import make_take
from tests.collector.studies.factories import ELIGIBLE_ANSWERS, make_design_files, make_zip

PASSWORD = "quiet harbour 51"


@dataclass(frozen=True)
class Call:
    """An HTTP request. `body`: form fields, JSON or bytes; `files`: {field: (name, content)}."""

    method: str
    name: str
    args: tuple = ()
    query: dict = field(default_factory=dict)
    body: dict | bytes | None = None
    files: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.name}"

    @property
    def address(self):
        return reverse(self.name, args=self.args, query=self.query or None)

    @property
    def path(self):
        return reverse(self.name, args=self.args)

    @property
    def is_write(self):
        return self.method != "GET"

    @property
    def role(self):
        """The role that normally sends this request."""
        if self.name.startswith("desk:api-"):
            return "reviewer"
        is_staffs = self.address.startswith(("/staff/", "/metrics"))
        return "maintainer" if is_staffs else "owner"

    def encode_body(self):
        """Return the body and its content type, as a browser would send them."""
        if isinstance(self.body, bytes):
            return self.body, "application/octet-stream"
        if self.address.startswith("/api/"):
            return b"" if self.body is None else json.dumps(self.body), "application/json"
        if self.files:
            files = {name: SimpleUploadedFile(*file) for name, file in self.files.items()}
            return encode_multipart(BOUNDARY, (self.body or {}) | files), MULTIPART_CONTENT
        fields = urlencode(self.body or {}, doseq=True, errors="surrogatepass")
        return fields, "application/x-www-form-urlencoded"

    def send(self, client, *, follow=False, **headers):
        """Send the request with `client`; return the response, with streamed content in `.body`."""
        response = client.generic(self.method, self.address, *self.encode_body(), headers=headers)
        if follow and response.status_code == 302:
            response = client.get(response["Location"])
        response.body = response.getvalue()
        return response

    def send_and_roll_back(self, client, **options):
        """Send the request, then restore the database and the cookies of `client`."""
        cookies, writes = copy.deepcopy(client.cookies), []

        def record_statement(execute, sql, *rest):
            if sql.startswith(("INSERT", "UPDATE", "DELETE")):
                writes.append(sql)
            return execute(sql, *rest)

        try:
            with roll_back_writes(), connection.execute_wrapper(record_statement):
                response = self.send(client, **options)
        finally:
            client.cookies = cookies
        response.writes = writes
        return response


@contextmanager
def roll_back_writes():
    """Roll back the database writes made inside the block."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def list_calls(world):
    """Return the calls for `world`. Send those that write inside `roll_back_writes()`."""
    parts = (
        _list_site_calls,
        _list_game_calls,
        _list_desk_calls,
        _list_campaign_calls,
        _list_release_calls,
        _list_benchmark_calls,
        _list_study_calls,
        _list_listener_calls,
    )
    return [call for part in parts for call in part(world)]


def get(name, *args, **query):
    return Call("GET", name, args, query)


def post(name, /, *args, files=None, **body):
    return Call("POST", name, args, body=body or None, files=files or {})


def _list_site_calls(world):
    for name in ("schema", "operations:health", "operations:metrics", "operations:removals"):
        yield get(name)
    for name in ("login", "join", "password", "list"):
        yield get(f"team:{name}")
    yield post("team:login", username=world.reviewer.username, password="pw")
    yield post("team:logout")
    yield post(
        "team:join",
        token=world.invitation_token,
        username="newcomer",
        password1=PASSWORD,
        password2=PASSWORD,
    )
    yield post("team:password", old_password="pw", new_password1=PASSWORD, new_password2=PASSWORD)
    yield post("team:list", who="A colleague", role="reviewer")
    yield post("team:role", world.reviewer.pk, role="maintainer")
    yield post("team:revoke", world.invitation.pk)


def _list_game_calls(world):
    slug, unsent = world.campaign.slug, (world.open_round.pk, 1)
    yield get("game:landing")
    for name in ("campaign", "mine", "map", "leaderboard", "invitation_image", "theme"):
        yield get(f"game:{name}", slug)
    yield get("game:result", slug, world.round.pk)
    yield get("game:share", slug, world.round.share_id)
    yield get("game:share_image", slug, world.round.share_id)
    yield get("game:image", slug, world.name_clip.prompt.image_id)
    yield get("game:variants", slug, world.name_clip.prompt_id)
    yield get("game:missing", slug, "nowhere")
    yield get("game:no_such_call", "nowhere")

    yield post("game:rounds", campaign=slug, consent=True, gender="female")
    yield get("game:round", world.round.pk)
    yield Call("PATCH", "game:round", (world.round.pk,), body={"share_unverified": True})
    yield Call("PUT", "game:clip", unsent, {"prompt": _create_turn(world).pk}, make_take(1))
    yield Call("PUT", "game:correction", (world.answer_round.pk, 1), body={"text": "Porridge"})
    yield post("game:swap", *unsent)
    yield post("game:report", *unsent, reason="spelling")
    for name in ("about", "places", "me", "archive", "own_clips"):
        yield get(f"game:{name}", slug)
    yield Call("PATCH", "game:me", (slug,), body={"postcode": "", "dialect": "Broad"})
    yield Call("DELETE", "game:me", (slug,))
    yield post("game:forget", slug)
    yield get("game:own_audio", slug, world.clip.pk)
    yield Call("DELETE", "game:own_clip", (slug, world.clip.pk))


def _create_turn(world):
    return world.open_round.turns.get(position=1)


def _list_desk_calls(world):
    slug, clip, waiting = world.campaign.slug, world.clip.pk, world.waiting_clip.pk
    yield get("desk:dashboard", campaign=slug)
    yield post("desk:retry", job="all")
    yield get("desk:desk", campaign=slug, queue="review")
    yield get("desk:desk", clip)
    yield get("desk:guidelines", slug)
    yield post("desk:guidelines", slug, guidelines="# Numbers\nWrite them out.")
    yield get("desk:clips", campaign=slug, page=1)
    filters = dict.fromkeys(("state", "tier", "region", "contributor", "reviewer"), "")
    yield get("desk:clips", campaign=slug, text="the", **filters)
    yield get("desk:clip", clip)
    yield get("desk:audio", clip)
    yield post("desk:reject-all", world.stranger.pk)
    yield post("desk:erase-clip", clip)
    yield post("desk:erase-contributor", world.stranger.pk)
    yield post("desk:undo-rejection", world.rejection.pk)

    yield post("desk:api-claims", campaign=slug, count=3)
    yield post("desk:api-release", holding=[str(waiting)])
    for name in ("open", "skip", "unskip"):
        yield post(f"desk:api-{name}", waiting)
    yield post("desk:api-check", waiting, reference="We said so.", column=0, word="They")
    yield post(
        "desk:api-decision",
        waiting,
        version=0,
        outcome="clean",
        reference="We said so.",
        heard=True,
        seconds=4,
    )
    yield post("desk:api-undo", world.reviewed_clip.pk, version=0)
    yield post("desk:api-note", waiting, text="Wind in the microphone.")
    yield post("desk:api-variant", world.name_clip.pk, text="bap")
    yield post("desk:api-flag", waiting, text="A typo.")


def _list_campaign_calls(world):
    campaign, slug, prompt = world.campaign, world.campaign.slug, world.prompt.pk
    place = {"language": campaign.language, "country": campaign.country}
    yield get("campaigns:list")
    yield get("campaigns:create")
    yield post("campaigns:create", name="Another", slug="another", licence="CC-BY-4.0", **place)
    yield get("campaigns:questions", slug)
    question = {"question-text": "Age?", "question-key": "age", "question-kind": "number"}
    yield post("campaigns:questions", slug, action="save", **question)
    for name in ("overview", "settings", "tiers", "import", "texts", "consent", "panel", "regions"):
        yield get(f"campaigns:{name}", slug)
    for name in ("prompts", "texts", "regions"):
        yield get(f"campaigns:download_{name}", slug)
    yield get("campaigns:prompts", slug, search="", tier="", order="misread", page=1)
    yield get("campaigns:prompt", slug, prompt)
    yield get("campaigns:preview", slug, world.pending_import.pk)

    yield post("campaigns:open", slug, action="close")
    yield post("campaigns:settings", slug, name="Renamed", colour="#336699", **place)
    tiers = {f"tier_{tier.level}": "Renamed" for tier in campaign.tiers.all()}
    yield post("campaigns:tiers", slug, **tiers)
    yield post("campaigns:change_prompts", slug, action="retire", level=1, prompts=prompt)
    yield post("campaigns:prompt", slug, prompt, text="A new wording.", level=1)
    yield post("campaigns:import", slug, pasted="One more to read.", level=1)
    yield post("campaigns:import", slug, files=_encode_table("file", text="One more.", tier=1))
    yield post("campaigns:preview", slug, world.pending_import.pk, action="add")
    yield post("campaigns:texts", slug, site_mine="Mine")
    texts = _encode_table("file", key="site_mine", text="Mine")
    yield post("campaigns:texts", slug, action="upload", files=texts)
    yield post("campaigns:consent", slug, licence=campaign.licence, text="I agree to {licence}.")
    yield post(
        "campaigns:panel",
        slug,
        recognisers="\n".join(campaign.recognisers),
        panel_size=2,
        recogniser_language="",
        rule="exact",
        spellings="all right = alright",
    )
    yield post("campaigns:regions", slug, prefix_length=campaign.prefix_length, areas="")
    prefix = "EH1" if campaign.country == "GB" else "11"
    regions = _encode_table(
        "file", prefix=prefix, town="A town", latitude=56, longitude=-3, population=9
    )
    yield post("campaigns:regions", slug, action="upload", files=regions)


def _encode_table(name, /, **row):
    return {name: ("table.csv", encode_csv(list(row), [row.values()]))}


def _list_release_calls(world):
    slug, pk, build = world.campaign.slug, world.release.pk, world.build
    public = (slug, world.release.version)
    for name in ("list", "datasets", "removals"):
        yield get(f"releases:{name}")
    yield get("releases:new", slug)
    options = {"allow_undecided": "on", "cutoff": "", "splits": "", "publisher": "Us"}
    yield post("releases:new", slug, version="next", format="parquet", **options)
    yield get("releases:detail", pk)
    yield post("releases:build", pk, format="parquet", masters="on")
    yield post("releases:remove_build", pk, build.pk)
    yield post("releases:discard", pk)
    yield post("releases:show", pk, public="no")
    yield post("releases:publish", pk, build=build.pk, destination="s3://bucket/folder")
    yield post("releases:settle", pk, world.copy.pk)
    yield post("releases:share", pk, recipient="Lab", days=7)
    yield post("releases:revoke", pk, 1)
    yield post("releases:export", slug)
    yield post("releases:settle_export", 1)
    yield get("releases:dataset", *public)
    yield get("releases:download", *public, build.name)
    for document in ("README.md", "croissant.json"):
        yield get("releases:document", *public, build.name, document)

    yield get("accents:list", page=1)
    yield get("accents:charts", pk, words="")
    yield post("accents:charts", pk, pronunciations="loch L AA K", phoneme_model="")
    yield get("accents:table", pk, words="")


def _list_benchmark_calls(world):
    benchmark, pk = world.benchmark, world.benchmark.pk
    file = ("predictions.csv", encode_csv(["id", "prediction"], world.clean_texts.items()))
    yield get("benchmark:list", release=world.release.pk, page=1)
    yield post("benchmark:list", release=world.release.pk, name="Ours", files={"predictions": file})
    yield get("benchmark:detail", pk)
    yield post("benchmark:detail", pk, name="Ours", files={"predictions": file})
    yield post("benchmark:publish", pk, public="no")
    yield post("benchmark:retry", pk)
    yield post("benchmark:delete", pk)
    yield post("benchmark:remove", pk, benchmark.runs.first().pk)
    yield get("benchmark:index")
    for name in ("page", "report", "results"):
        yield get(f"benchmark:{name}", pk)
    yield get("benchmark:figure", pk, "wer")
    yield get("benchmark:audio", pk, benchmark.report.results["worst_clips"][0]["id"])


def _list_study_calls(world):
    pk, draft, accents = world.study.pk, world.draft_study, world.accent_study.pk
    yield get("studies:list", page=1)
    yield get("studies:new")
    yield post("studies:new", kind="drt", title="A study", language="en", countries="GB")
    for study in (pk, accents):
        for name in ("study", "settings", "texts", "results"):
            yield get(f"studies:{name}", study)
        yield get("studies:listeners", study, q="", page=1)
        yield get("studies:report", study, difference=5)
        yield get("studies:table", study, "listeners")
    yield get("studies:export", pk, world.condition.pk)
    yield get("studies:add", draft.pk, "design")
    audio = make_design_files(1)
    files = {"table": ("design.csv", audio.pop("test_design.csv"))}
    files["archive"] = ("audio.zip", make_zip(audio).read())
    yield post("studies:add", draft.pk, "design", audio="prepared", files=files)
    yield post("studies:add", draft.pk, "condition", codec="opus", kbps=12, snr=5, name="Low")
    settings = model_to_dict(draft, SettingsForm.Meta.fields)
    settings |= {"countries": "GB", "hearing_snrs": "0, -2"}
    yield post("studies:settings", draft.pk, **settings)
    yield post("studies:texts", pk, closed="Come back later.")
    yield post("studies:remove", draft.pk, draft.conditions.get().pk)
    yield post("studies:action", pk, "close")
    yield post("studies:preview", pk, condition=world.condition.pk)
    yield post("studies:reapply", pk)
    yield post("studies:override_origin", accents, world.listener.pk, finding="accept", page=1)
    yield post("studies:delete", pk, sure="on")


def _list_listener_calls(world):
    link = world.study.link
    yield get("listening:listen", link)
    yield post("listening:start", link, consent=True)
    yield get("listening:session", link)
    yield Call("PUT", "listening:questionnaire", (link,), body=ELIGIBLE_ANSWERS)
    yield Call("PUT", "listening:answer", (link, 1), body={"response": "0", "plays": [1]})
    yield Call("PATCH", "listening:answer", (link, 1), body={})
    yield get("listening:sound", link, 1, 0)
