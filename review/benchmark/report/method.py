"""The report's method and citation section."""

import re
from typing import Any

from collector.reports.document import render_paragraph, render_section
from collector.reports.markup import Html, render_tag
from collector.stats.intervals import RESAMPLE_COUNT
from review.benchmark.analysis.relative import PERMUTATION_COUNT
from review.benchmark.analysis.translation import TRANSLATION_METRICS
from review.benchmark.report.formatting import format_model_label, format_split

_STEPS = {
    "Decoding": (
        "Each model transcribed every clip whole, with its standard decoding and the language "
        "forced where it takes one. It never saw the prompt. Predictions from a file or a remote "
        "service were made under settings that this report cannot verify."
    ),
    "Normalising": (
        "Case and Unicode forms are folded, and punctuation becomes a space, so a hyphen divides "
        "words. Accents, apostrophes inside a word, and a number's separators, sign and symbol "
        "stay. In a script without spaces, each character counts as a word."
    ),
    "Error rates": (
        "Substitutions, deletions and insertions are summed over all clips and divided by the "
        "length of all references, as jiwer does. CER counts spaces. An empty transcript is all "
        "deletions, and a rate can pass 100%."
    ),
    "Speed": (
        "Clips are timed one at a time, without loading the model or reading the audio. A model "
        "has one processor core, unless it runs on a GPU or through transformers. Speeds compare "
        "only between runs on one machine. A remote model's time includes the network and retries."
    ),
    "Intervals": (
        f"Contributors are resampled {RESAMPLE_COUNT:,} times, each with all their clips, since "
        "one person's clips resemble each other. Percentiles are widened for small samples. The "
        "intervals say how results would vary with other contributors reading these prompts."
    ),
    "Paired tests": (
        "The difference in WER is set against its standard error over the same resamples, by "
        "Student's t, with Holm's correction for the number of pairs."
    ),
    "Regions": (
        f"Areas are tested by shuffling contributors among them {PERMUTATION_COUNT:,} times, "
        "against the most extreme area of each shuffle. The adjusted level divides an area's "
        "errors by those expected from other readings of the same prompts. Curves and map use a "
        "Gaussian kernel, and their intervals hold point by point."
    ),
    "Limits": (
        "Volunteers who read aloud are no random sample of speech. A postcode says where someone "
        "lives or comes from, which is not always how they speak, and regions may differ in "
        "age, microphones and noise as well as in dialect."
    ),
}


def render_method(results: dict[str, Any]) -> Html:
    models = (
        render_tag(
            "li",
            render_tag("strong", format_model_label(name, model)),
            model["revision"] and [" at ", render_tag("code", model["revision"])],
            render_tag("br"),
            render_tag("small", "; ".join(map(": ".join, sorted(model["settings"].items())))),
        )
        for name, model in results["models"].items()
    )
    unused = {"Regions": not results["regions"], "Paired tests": len(results["models"]) < 2}
    steps = [step for step in _STEPS if not unused.get(step)]
    software = ", ".join(f"{name} {version}" for name, version in results["software"].items())
    return render_section(
        "Method",
        (render_paragraph(render_tag("strong", f"{step}. "), _STEPS[step]) for step in steps),
        render_tag("h3", "What was run"),
        render_tag("ul", models),
        render_paragraph(
            f"Normaliser version {results['normaliser']['version']}; {software}. The references "
            "have the SHA-256 digest ",
            render_tag("code", results["dataset"]["digest"]),
            ": two reports with the same digest and normaliser can be compared.",
        ),
        (
            render_paragraph(
                f"{TRANSLATION_METRICS[key]}, by sacrebleu: ", render_tag("code", text)
            )
            for key, text in results.get("translation", {}).get("signatures", {}).items()
        ),
        render_tag("h3", "Cite these results"),
        render_tag("pre", _format_bibtex(results)),
        id="method",
    )


def format_title(results: dict[str, Any]) -> str:
    dataset = results["dataset"]
    return f"Speech recognition benchmark: {dataset['name']} {dataset['version']}".strip()


def _format_bibtex(results: dict[str, Any]) -> str:
    digest = results["dataset"]["digest"]
    special = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}"}
    fields = {
        "title": format_title(results),
        "year": results["date"][:4],
        "note": (
            f"Misheard benchmark report of {results['date']}, on "
            f"{format_split(results['dataset']['split'])}. References {digest[:12]}, "
            f"normaliser {results['normaliser']['version']}"
        ),
    }
    lines = (
        f"  {key} = {{"
        + re.sub(r"[\\~^{}&%$#_]", lambda found: special.get(found[0], "\\" + found[0]), text)
        + "},\n"
        for key, text in fields.items()
    )
    return f"@misc{{misheard-{digest[:8]},\n{''.join(lines)}}}"
