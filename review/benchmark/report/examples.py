"""Report sections with example errors: confusions and the worst clips."""

from statistics import fmean
from textwrap import shorten
from typing import Any

from collector.reports.document import (
    render_details,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.markup import Html, join_html, render_tag
from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import Language
from review.benchmark.report.context import ReportContext

# A repetition loop can produce thousands of characters.
_MAX_TRANSCRIPT_LENGTH = 300


def render_confusions(context: ReportContext) -> Html | None:
    results = context.results
    if not results["confusions"]:
        return None
    language = results["dataset"]["language"]
    repeated = [each for each in results["confusions"] if each["times"] > 1]
    rows = (
        [
            render_tag("bdi", each["said"], lang=language),
            render_tag("bdi", each["heard"], lang=language),
            f"{each['times']:,}",
            f"{each['times'] / each['chances']:.0%}",
            f"{each['models']} of {len(results['models'])}",
        ]
        for each in repeated or results["confusions"]
    )
    return render_section(
        "Most-confused words",
        render_paragraph(
            "What was said against what was heard, on the clean set and over all models. The "
            "share is of all the times that a model met those words."
        ),
        render_table(
            ["Said", "Heard", "Times", "Share", "Models"],
            rows,
            caption="The commonest substitutions, normalised",
            text_columns=(0, 1),
        ),
        id="confusions",
    )


def render_worst_clips(context: ReportContext) -> Html | None:
    if not context.results["worst_clips"]:
        return None
    return render_section(
        "The hardest clips",
        render_paragraph(
            "The clean clips that the models miss most. When every model makes the "
            "same mistake, listen: it may be the reference that is wrong."
        ),
        (
            render_clip(context, clip, is_open=index == 0)
            for index, clip in enumerate(context.results["worst_clips"])
        ),
        id="clips",
    )


def render_clip(context: ReportContext, clip: dict[str, Any], *, is_open: bool) -> Html:
    language = Language(context.results["dataset"]["language"])
    audio_url, number = context.audio_urls.get(clip["id"]), next(context.clip_numbers)
    details = [
        f"Mean WER {fmean(each['wer'] for each in clip['heard']):.0%}",
        clip["tier"] and f"tier {clip['tier']}",
        clip["region"] and f"region {clip['region']}",
        f"clip {clip['id']}",
    ]
    rows = (
        [
            each["model"],
            _highlight_errors(clip["text"], each["text"], language),
            f"{each['wer']:.0%}",
        ]
        for each in clip["heard"]
    )
    table = render_table(
        ["Model", "Heard", "WER"],
        rows,
        caption=f"Transcripts of clip {number}",
        text_columns=(0, 1),
    )
    return render_tag(
        "article",
        render_tag("p", clip["text"], class_="prompt", lang=language.code, dir="auto"),
        render_tag("p", render_tag("small", " · ".join(filter(None, details)))),
        audio_url
        and render_tag(
            "audio", controls=True, preload="none", src=audio_url, aria_label=f"Clip {number}"
        ),
        render_details("What the models heard", table, is_open=is_open),
        class_="example",
    )


def _highlight_errors(reference: str, hypothesis: str, language: Language) -> Html:
    if not hypothesis.strip():
        return render_tag("small", "nothing")
    pairs = align_words(
        reference, shorten(hypothesis, _MAX_TRANSCRIPT_LENGTH, placeholder=" …"), language
    )
    words = (
        join_html(
            pair.heard
            if pair.kind == "match"
            else render_tag("span", pair.heard, class_="misheard"),
            " ",
        )
        for pair in pairs
        if pair.heard
    )
    return render_tag("bdi", words, lang=language.code)
