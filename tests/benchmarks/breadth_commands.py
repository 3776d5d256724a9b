"""Management command timings for the breadth benchmark: one subprocess each, two input sizes."""

import os
import random
import shutil
import subprocess
import sys
from itertools import cycle, islice, product
from pathlib import Path
from string import ascii_uppercase

from django.conf import settings
from django.core.management import get_commands

from collector.corpus.decisions import USABLE_STATES
from collector.tables.writing import write_csv
from prompts.models import Prompt
from tests.benchmarks.breadth_pages import inject_word_error
from tests.benchmarks.seeding import run_database_maintenance
from tests.support.voice import synthesise_wav

MANAGE = Path(__file__).parents[2] / "manage.py"
COMMAND_NAMES = sorted(
    name
    for name, app in get_commands().items()
    if app.split(".")[0] in ("collector", "prompts", "review")
)
GROWTH = 5  # the large input is this many times the small one


class Commands:
    def __init__(self, watch, create_database, scale):
        self.watch, self.create_database, self.scale = watch, create_database, scale
        # A sibling of the data directory's `files`, which a backup copies.
        self.directory = settings.DATA_DIR / "commands"
        self.directory.mkdir()
        self.chance = random.Random(0)

    def run(self, command, *arguments, size=1, site=None, remark="", kind="command"):
        environment = os.environ | {"DJANGO_SETTINGS_MODULE": "collector.settings"} | (site or {})
        with self.watch.measure_time(kind, f"{command} {remark}".strip(), size):
            line = [sys.executable, MANAGE, command, *map(str, arguments)]
            done = subprocess.run(line, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr[-2000:])

    def create_site(self, name):
        return {"MISHEARD_DATA_DIR": str(self.directory / name)} | self.create_database()

    def get_sizes(self, command, large):
        small = max(2, round(large * self.scale / GROWTH))
        return (small, small * GROWTH) if self.watch.is_selected(command) else ()

    def write_table(self, name, header, rows):
        write_csv(self.directory / name, header, rows)
        return self.directory / name

    def list_untimed_commands(self):
        timed = {name.split()[0] for kind, name in self.watch.samples if kind == "command"}
        return [name for name in COMMAND_NAMES if name not in timed]

    def time_startup(self):
        found = [(s[0].ms, name) for (of, name), s in self.watch.samples.items() if of == "start"]
        return [f"{name} {ms:.0f}" for ms, name in sorted(found, reverse=True)]

    def time_site_commands(self, campaign):
        """Time backup and restore of `campaign`: row cost only, as its clips share audio files."""
        if self.watch.is_selected("backup restore"):
            size = campaign.clips.count()
            backup = self.directory / f"{size}.zip"
            run_database_maintenance()
            self.run("backup", backup, size=size)
            self.run("restore", backup, size=size, site=self.create_site(f"restored-{size}"))
            shutil.rmtree(self.directory / f"restored-{size}")

    def time_input_commands(self, campaign):
        run_database_maintenance()
        for name in filter(self.watch.is_selected, COMMAND_NAMES):
            self.run(name, "--help", kind="start")
        self.releases(campaign)
        self.time_table_commands(campaign)
        self.time_audio_commands(campaign)
        if self.watch.is_selected("demo_studies"):
            self.run("demo_studies")

    def releases(self, campaign):
        kept = campaign.clips.filter(state__in=USABLE_STATES).order_by("recorded_at")
        for wanted in self.get_sizes("release benchmark", 2500):
            clips = list(kept[:wanted])
            out, cutoff = self.directory / f"release-{wanted}", clips[-1].recorded_at.isoformat()
            options = ("--out", out, "--cutoff", cutoff, "--allow-undecided")
            self.run("release", campaign.slug, f"c{wanted}", *options, size=len(clips))
            heard = ((clip.pk, inject_word_error(clip.reference, clip.pk, 2)) for clip in clips)
            file = self.write_table("predictions.csv", ["id", "prediction"], heard)
            options = ("--model", file, "--out", self.directory / f"benchmark-{wanted}")
            self.run("benchmark", out, *options, size=len(clips), remark="of a predictions file")

    def time_table_commands(self, campaign):
        chance, into = self.chance, ("--campaign", campaign.slug)
        words = " ".join(Prompt.objects.values_list("text", flat=True)).split()
        for size in self.get_sizes("import_prompts", 10_000):
            rows = ([" ".join(chance.choices(words, k=9)), 1] for _ in range(size))
            file = self.write_table("prompts.csv", ["text", "tier"], rows)
            self.run("import_prompts", file, *into, size=size)
        for size in self.get_sizes("import_regions", 10_000):
            codes = map("".join, product(ascii_uppercase, ascii_uppercase, map(str, range(100))))
            rows = [[c, chance.uniform(51, 57), chance.uniform(-4, 0)] for c in islice(codes, size)]
            file = self.write_table("regions.csv", ["prefix", "latitude", "longitude"], rows)
            self.run("import_regions", file, *into, size=len(rows))
        for size in self.get_sizes("drt_scores", 50_000):
            rows = ([chance.randrange(20), chance.randrange(5)] for _ in range(size))
            file = self.write_table("counts.csv", ["num_target", "num_alternative"], rows)
            self.run("drt_scores", file, "--out", self.directory / "scores.csv", size=size)

    def time_audio_commands(self, campaign):
        """Time the audio commands on speech synthesised from `campaign`'s prompts."""
        prompts = Prompt.objects.filter(tier__campaign=campaign).order_by("pk")
        names = "import_clips formants accent_metrics verify vowel_charts"
        for size in self.get_sizes(names, 40):
            rows = [
                [
                    Path(shutil.copy(synthesise_wav(prompt.text), self.directory)).name,
                    prompt.text,
                    n % 8,
                ]
                for n, prompt in enumerate(islice(cycle(prompts[:size]), size))
            ]
            manifest = self.write_table("manifest.csv", ["file", "text", "speaker"], rows)
            pairs = [[file, file, text] for file, text, _ in rows]
            pairs = self.write_table("pairs.csv", ["reference", "candidate", "text"], pairs)
            out, site = self.directory / f"out-{size}", self.create_site(f"site-{size}")
            out.mkdir()

            options = ("--campaign", campaign.slug, "--references")
            self.run(
                "import_clips", manifest, *options, size=size, site=site, remark="to a new site"
            )
            self.run("formants", manifest, "--out", out / "vowels.csv", size=size)
            options = ("--out", out / "accents", "--only", "formants", "acoustics")
            self.run("accent_metrics", pairs, *options, size=size, remark="with no model")
            options = ("--language", campaign.language, "--model", "openai/whisper-tiny")
            options += ("--out", out / "verdicts.jsonl")
            self.run("verify", manifest, *options, size=size, remark="with whisper-tiny")
            options = (campaign.slug, "1", "--out", out / "release")
            self.run("release", *options, size=size, site=site, remark="of imported clips")
            self.run("vowel_charts", out / "release", "--out", out / "vowels", size=size, site=site)
