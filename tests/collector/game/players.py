"""A game API client, and fakes for the scoring and review of its clips."""

from functools import cache
from io import BytesIO

import numpy as np
import soundfile
from django.test import Client

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from collector.jobs.models import Job
from collector.speech.decision.points import compute_points
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav


def encode_wav(samples, rate=16000):
    file = BytesIO()
    soundfile.write(file, np.asarray(samples), rate, format="WAV", subtype="PCM_16")
    return file.getvalue()


@cache
def make_take(number=0):
    """Return synthetic speech as WAV bytes, distinct for each `number`."""
    samples, rate = soundfile.read(synthesise_wav(PROMPTS[0]))
    return encode_wav(samples[number : 2 * rate], rate)


class Player:
    def __init__(self, campaign="test", address="192.0.2.1"):
        self.campaign = campaign
        self.client = Client(enforce_csrf_checks=True, REMOTE_ADDR=address)
        self.token = None
        self.me = f"/api/v1/campaigns/{campaign}/me/"

    def send_request(self, method, path, data="", content_type="application/json", **headers):
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        options = {} if method == "get" else {"data": data, "content_type": content_type}
        return getattr(self.client, method)(path, headers=headers, **options)

    def start_round(self, **options):
        payload = {"campaign": self.campaign, "consent": True, **options}
        response = self.send_request("post", "/api/v1/rounds/", payload)
        if response.status_code == 201:
            self.token, self.id = response.json()["token"], response.json()["id"]
            self.prompts = response.json()["prompts"]
            self.round = f"/api/v1/rounds/{self.id}/"
        return response

    def upload_clip(self, position=1, audio=None, query=""):
        audio = make_take(position) if audio is None else audio
        return self.send_request("put", f"{self.round}clips/{position}/{query}", audio, "audio/wav")

    def get_result(self):
        return self.send_request("get", self.round).json()

    def get_clips(self):
        return list(Clip.objects.filter(turn__round=self.id).order_by("turn__position"))

    def play_round(self, *transcripts):
        """Play a round with fake `transcripts`, which default to the prompt texts."""
        self.start_round()
        for prompt in self.prompts:
            assert self.upload_clip(prompt["position"]).status_code == 202
        score_clips(self.get_clips(), transcripts)
        return self

    def update_details(self, **details):
        return self.send_request("patch", self.me, details)


def score_clips(clips, transcripts=()):
    for number, clip in enumerate(clips):
        text = transcripts[number] if number < len(transcripts) else clip.prompt_text
        clip.transcripts.create(panel_index=0, recogniser="stand-in", text=text)
        clip.points = compute_points(clip.prompt_text, text, clip.campaign.speech_language)
        clip.save(update_fields=["points"])
        Job.objects.filter(key=str(clip.pk)).delete()


def decide_clip(clip, outcome="clean"):
    append_decision(clip, outcome=outcome, reference=clip.prompt_text, source="import")
